// Package pki issues and checks the credentials that nodes and operators show to the node API.
// Kubernetes' own certificates are a separate matter: kubeadm makes them on the founding node.
package pki

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Role is what the holder of a credential may do.
type Role string

// The roles that a credential can name.
const (
	Operator     Role = "operator"
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
)

// Identity is what a certificate says of its holder.
type Identity struct {
	Cluster string
	Role    Role
	// Generation counts from 1. Credentials are revoked a generation at a time.
	Generation int
}

// A certificate carries its identity as the URI name imgctl://CLUSTER/ROLE/GENERATION.
const uriScheme = "imgctl"

var errNoIdentity = errors.New("the certificate names no imgctl cluster, role and generation; use one that `imgctl init` made")

// IdentityOf reads the identity from a certificate. It does not check who signed it: pass a
// certificate from a connection that ServerTLS or ClientTLS set up.
func IdentityOf(cert *x509.Certificate) (Identity, error) {
	if cert == nil || len(cert.URIs) != 1 {
		return Identity{}, errNoIdentity
	}
	uri := cert.URIs[0]
	role, number, _ := strings.Cut(strings.TrimPrefix(uri.Path, "/"), "/")
	generation, err := strconv.Atoi(number)
	id := Identity{Cluster: uri.Host, Role: Role(role), Generation: generation}
	if err != nil || !id.valid() || id.uri().String() != uri.String() {
		return Identity{}, errNoIdentity
	}
	return id, nil
}

func (id Identity) String() string {
	return fmt.Sprintf("%s of cluster %s, generation %d", id.Role, id.Cluster, id.Generation)
}

func (id Identity) valid() bool {
	known := id.Role == Operator || id.Role == ControlPlane || id.Role == Worker
	return known && id.Cluster != "" && id.Generation >= 1
}

func (id Identity) uri() *url.URL {
	return &url.URL{Scheme: uriScheme, Host: id.Cluster, Path: fmt.Sprintf("/%s/%d", id.Role, id.Generation)}
}
