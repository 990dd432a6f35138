// Package kube is the little of Kubernetes that firstbootd speaks itself. client-go would multiply
// the daemon's size, and kubectl takes seconds to start on a slow machine.
package kube

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

// PKIDir is where kubeadm keeps the cluster's keys.
const PKIDir = "/etc/kubernetes/pki"

const (
	// adminGroup has its rights through a binding, which can be withdrawn; system:masters does not.
	adminGroup = "kubeadm:cluster-admins"
	validity   = 365 * 24 * time.Hour
	// backdate allows for an API server whose clock is behind this node's.
	backdate = 24 * time.Hour
)

// CA is the cluster's Kubernetes CA, or its etcd's.
type CA struct {
	Certificate *x509.Certificate
	key         crypto.PrivateKey
}

// LoadCA reads the CA of a control plane.
func LoadCA(root host.Root) (CA, error) { return loadCA(root, "Kubernetes", PKIDir) }

// LoadEtcdCA reads the CA that etcd trusts.
func LoadEtcdCA(root host.Root) (CA, error) { return loadCA(root, "etcd", PKIDir+"/etcd") }

func loadCA(root host.Root, name, dir string) (CA, error) {
	pair, err := tls.LoadX509KeyPair(root.Path(dir+"/ca.crt"), root.Path(dir+"/ca.key"))
	if err != nil {
		return CA{}, fmt.Errorf("read the %s CA in %s: %w", name, dir, err)
	}
	return CA{Certificate: pair.Leaf, key: pair.PrivateKey}, nil
}

// SignAdmin returns, as DER, a client certificate that makes the key's holder an administrator.
func (ca CA) SignAdmin(user string, key crypto.PublicKey) ([]byte, error) {
	return ca.signClient(user, adminGroup, key)
}

// SignKubelet returns, as DER, a client certificate that makes the key's holder the kubelet of a node.
func (ca CA) SignKubelet(node string, key crypto.PublicKey) ([]byte, error) {
	return ca.signClient(nodeUser(node), nodesGroup, key)
}

func (ca CA) signClient(user, group string, key crypto.PublicKey) ([]byte, error) {
	now := time.Now()
	return x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: []string{group}},
		NotBefore:   now.Add(-backdate),
		NotAfter:    now.Add(validity),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca.Certificate, key, ca.key)
}
