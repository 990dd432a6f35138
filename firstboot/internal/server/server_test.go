package server

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve starts a node of the cluster lab, and returns its address and the cluster's CA.
func serve(t *testing.T, change func(*Server)) (string, pki.CA) {
	t.Helper()
	ca, kubernetes, root := must(pki.NewCA("lab")), must(pki.NewCA("kubernetes")), host.Root(t.TempDir())
	err := errors.Join(root.WriteFile(kube.PKIDir+"/ca.crt", kubernetes.CertPEM(), 0o600), root.WriteFile(kube.PKIDir+"/ca.key", kubernetes.KeyPEM(), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	s := Server{
		Credential: must(ca.Issue(pki.ControlPlane, 1)),
		Status:     func() nodeapi.Status { return nodeapi.Status{Name: "cp1"} },
		CA:         func() (kube.CA, error) { return kube.LoadCA(root) },
		Log:        log.New(io.Discard, "", 0),
	}
	s.Config.Cluster = "lab"
	change(&s)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	done := make(chan error, 1)
	go func() { done <- s.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return listener.Addr().String(), ca
}

func codeOf(err error) nodeapi.Code {
	if refusal, ok := errors.AsType[*nodeapi.Error](err); ok {
		return refusal.Code
	}
	return ""
}

func TestOnlyTheOperatorIsAnswered(t *testing.T) {
	addr, ca := serve(t, func(*Server) {})
	if status, err := nodeapi.NewClient(addr, must(ca.Issue(pki.Operator, 1))).Status(t.Context()); err != nil || status.Name != "cp1" {
		t.Errorf("operator: got %+v, %v", status, err)
	}
	for _, role := range []pki.Role{pki.Worker, pki.ControlPlane} {
		client := nodeapi.NewClient(addr, must(ca.Issue(role, 1)))
		_, statusErr := client.Status(t.Context())
		_, adminErr := client.Kubeconfig(t.Context(), "")
		if codeOf(statusErr) != nodeapi.CodeForbidden || codeOf(adminErr) != nodeapi.CodeForbidden {
			t.Errorf("%s: got %v and %v", role, statusErr, adminErr)
		}
	}
	stranger := must(must(pki.NewCA("lab")).Issue(pki.Operator, 1))
	if _, err := nodeapi.NewClient(addr, stranger).Status(t.Context()); !errors.Is(err, pki.ErrOtherCluster) {
		t.Errorf("another cluster's operator: got %v", err)
	}
}

func TestKubeconfig(t *testing.T) {
	for _, tc := range []struct{ endpoint, override, want string }{
		{"", "", "https://127.0.0.1:6443"},
		{"api.example.com:443", "", "https://api.example.com:443"},
		{"api.example.com:443", "https://127.0.0.1:1234", "https://127.0.0.1:1234"},
	} {
		var kubernetes kube.CA
		addr, ca := serve(t, func(s *Server) { s.Config.ControlPlane.Endpoint, kubernetes = tc.endpoint, must(s.CA()) })
		kubeconfig := must(nodeapi.NewClient(addr, must(ca.Issue(pki.Operator, 1))).Kubeconfig(t.Context(), tc.override))
		config := must(clientcmd.RESTConfigFromKubeConfig(kubeconfig))
		if config.Host != tc.want || string(config.CAData) != certificatePEM(kubernetes.Certificate.Raw) {
			t.Errorf("got server %s, want %s; CA %s", config.Host, tc.want, config.CAData)
		}
		cert := must(tls.X509KeyPair(config.CertData, config.KeyData)).Leaf
		if err := cert.CheckSignatureFrom(kubernetes.Certificate); err != nil || cert.Subject.String() != "CN=imgctl:operator,O=kubeadm:cluster-admins" {
			t.Errorf("got %s, %v", cert.Subject, err)
		}
	}
}

func TestNotReadyReachesTheCaller(t *testing.T) {
	addr, ca := serve(t, func(s *Server) {
		s.CA = func() (kube.CA, error) {
			return kube.CA{}, &nodeapi.Error{Code: nodeapi.CodeNotReady, Message: "later"}
		}
	})
	_, err := nodeapi.NewClient(addr, must(ca.Issue(pki.Operator, 1))).Kubeconfig(t.Context(), "")
	if codeOf(err) != nodeapi.CodeNotReady || !strings.HasSuffix(err.Error(), "later") {
		t.Errorf("got %v", err)
	}
}

func TestBadRequests(t *testing.T) {
	addr, ca := serve(t, func(*Server) {})
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: must(ca.Issue(pki.Operator, 1)).ClientTLS()}}
	for _, tc := range []struct{ path, body, want string }{
		{nodeapi.AdminCertificatePath, "{", `"invalid"`},
		{nodeapi.AdminCertificatePath, `{"csr": "text"}`, "not PEM"},
		{nodeapi.AdminCertificatePath, `{"csr": "` + strings.Repeat("a", maxRequest) + `"}`, "too large"},
		{"/v1/later", "{}", `"not-found"`},
	} {
		resp, err := client.Post("https://"+addr+tc.path, "application/json", strings.NewReader(tc.body))
		if err != nil {
			t.Fatal(err)
		}
		answer := string(must(io.ReadAll(resp.Body)))
		_ = resp.Body.Close()
		if resp.StatusCode/100 != 4 || !strings.Contains(answer, tc.want) {
			t.Errorf("got %s %s, want %s", resp.Status, answer, tc.want)
		}
	}
}
