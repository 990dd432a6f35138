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
)

// Kubeconfig returns an administrator's kubeconfig, whose key is made here and never sent. It
// points at server, a URL; if that is empty, at the cluster's outside endpoint, or else at the
// host that the client dials.
func (c *Client) Kubeconfig(ctx context.Context, server string) ([]byte, error) {
	keyPEM, csr, err := NewCSR()
	if err != nil {
		return nil, fmt.Errorf("make a key: %w", err)
	}
	cert, err := fetchPEM[Certificate](ctx, c, request{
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

	user := cert.Cluster + "-admin"
	return yaml.Marshal(kubeconfig{
		APIVersion:     "v1",
		Kind:           "Config",
		CurrentContext: cert.Cluster,
		Clusters:       []entry{{Name: cert.Cluster, Cluster: &clusterEntry{Server: server, ServerName: serverName, CA: []byte(cert.CA)}}},
		Users:          []entry{{Name: user, User: &userEntry{Certificate: []byte(cert.Certificate), Key: keyPEM}}},
		Contexts:       []entry{{Name: cert.Cluster, Context: &contextEntry{Cluster: cert.Cluster, User: user}}},
	})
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

type kubeconfig struct {
	APIVersion     string  `json:"apiVersion"`
	Kind           string  `json:"kind"`
	CurrentContext string  `json:"current-context"`
	Clusters       []entry `json:"clusters"`
	Users          []entry `json:"users"`
	Contexts       []entry `json:"contexts"`
}

type entry struct {
	Name    string        `json:"name"`
	Cluster *clusterEntry `json:"cluster,omitempty"`
	User    *userEntry    `json:"user,omitempty"`
	Context *contextEntry `json:"context,omitempty"`
}

type clusterEntry struct {
	Server     string `json:"server"`
	ServerName string `json:"tls-server-name,omitempty"`
	CA         []byte `json:"certificate-authority-data"`
}

type userEntry struct {
	Certificate []byte `json:"client-certificate-data"`
	Key         []byte `json:"client-key-data"`
}

type contextEntry struct {
	Cluster string `json:"cluster"`
	User    string `json:"user"`
}
