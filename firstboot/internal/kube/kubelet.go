package kube

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/kubeconfig"
)

// Where a kubelet keeps its first credential, and the one that it has renewed since.
const (
	KubeletConfigPath  = "/etc/kubernetes/kubelet.conf"
	KubeletCurrentPath = "/var/lib/kubelet/pki/kubelet-client-current.pem"
)

// KubeletTransport returns a transport with the kubelet's credential, which is all that a worker has.
func KubeletTransport(root host.Root) (http.RoundTripper, error) {
	caPEM, err := root.ReadFile(PKIDir + "/ca.crt")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caPEM)
	return &http.Transport{
		IdleConnTimeout: 30 * time.Second,
		TLSClientConfig: &tls.Config{
			MinVersion:           tls.VersionTLS13,
			RootCAs:              roots,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return kubeletCertificate(root) },
		},
	}, nil
}

// KubeletCanLogIn reports whether the kubelet has a certificate that has not ended.
func KubeletCanLogIn(root host.Root) bool {
	pair, err := kubeletCertificate(root)
	return err == nil && time.Now().Before(pair.Leaf.NotAfter)
}

func kubeletCertificate(root host.Root) (*tls.Certificate, error) {
	if pair, err := tls.LoadX509KeyPair(root.Path(KubeletCurrentPath), root.Path(KubeletCurrentPath)); err == nil && time.Now().Before(pair.Leaf.NotAfter) {
		return &pair, nil
	}
	var config kubeconfig.File
	// The parser's error could quote the key.
	if data, err := root.ReadFile(KubeletConfigPath); err != nil || yaml.Unmarshal(data, &config) != nil || len(config.Users) == 0 {
		return nil, errors.New(KubeletConfigPath + " is gone or damaged")
	}
	pair, err := tls.X509KeyPair(config.Users[0].User.Certificate, config.Users[0].User.Key)
	return &pair, err
}
