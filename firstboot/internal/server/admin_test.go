package server

import (
	"crypto/tls"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/pki"
)

func TestKubeconfig(t *testing.T) {
	for _, tc := range []struct{ endpoint, override, want string }{
		{"", "", "https://127.0.0.1:6443"},
		{"api.example.com:443", "", "https://api.example.com:443"},
		{"api.example.com:443", "https://127.0.0.1:1234", "https://127.0.0.1:1234"},
	} {
		n := newNode(t, pki.ControlPlane)
		n.server.Config.ControlPlane.Endpoint = tc.endpoint
		kubernetes := must(n.CA())
		kubeconfig := must(n.start(t).client(pki.Operator, 1).Kubeconfig(t.Context(), tc.override))
		config := must(clientcmd.RESTConfigFromKubeConfig(kubeconfig))
		if config.Host != tc.want || string(config.CAData) != kube.CertificatePEM(kubernetes.Certificate.Raw) {
			t.Errorf("got server %s, want %s; CA %s", config.Host, tc.want, config.CAData)
		}
		cert := must(tls.X509KeyPair(config.CertData, config.KeyData)).Leaf
		if err := cert.CheckSignatureFrom(kubernetes.Certificate); err != nil || cert.Subject.String() != "CN=imgctl:operator,O=kubeadm:cluster-admins" {
			t.Errorf("got %s, %v", cert.Subject, err)
		}
	}
}
