package nodeapi

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/internal/kubeconfig"
)

// Kubeconfig returns an administrator's kubeconfig, whose key is made here and never sent. It
// points at server, a URL; if that is empty, at the cluster's outside endpoint, or else at the
// host that the client dials.
func (c *Client) Kubeconfig(ctx context.Context, server string) ([]byte, error) {
	keyPEM, csr, err := NewCSR()
	if err != nil {
		return nil, fmt.Errorf("make a key: %w", err)
	}
	cert, err := fetchRaw[Certificate](ctx, c, request{
		method: http.MethodPost, path: AdminCertificatePath, timeout: CallTimeout, body: plain(CertificateRequest{CSR: string(csr)}),
	})
	if err != nil {
		return nil, err
	}
	// Behind NAT, the host that was asked is not a name in the API server's certificate.
	var serverName string
	if server == "" && cert.Endpoint == "" {
		serverName = "kubernetes"
	}
	server = cmp.Or(server, "https://"+cmp.Or(cert.Endpoint, net.JoinHostPort(c.host, strconv.Itoa(cert.Port))))

	file := kubeconfig.New(cert.Cluster, kubeconfig.Cluster{Server: server, ServerName: serverName, CA: []byte(cert.CA)})
	return yaml.Marshal(file.As(cert.Cluster+"-admin", kubeconfig.User{Certificate: []byte(cert.Certificate), Key: keyPEM}))
}

// NewCSR makes a key, and a request to have it certified under whatever name the node decides.
func NewCSR() (keyPEM, csrPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	csr, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: csr}), nil
}
