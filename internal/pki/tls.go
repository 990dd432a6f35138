package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
)

// Why a peer was refused. A failed handshake's error wraps one of them on the side that refused.
var (
	ErrOtherCluster = errors.New("the peer's certificate is not from this cluster's CA")
	ErrWrongRole    = errors.New("the peer has the wrong role")
)

// ServerTLS admits every role of the credential's cluster. The handler decides what each may do,
// from IdentityOf the connection's first peer certificate.
func (c Credential) ServerTLS() *tls.Config {
	config := c.baseTLS(x509.ExtKeyUsageClientAuth, Operator, ControlPlane, Worker)
	config.ClientAuth = tls.RequireAndVerifyClientCert
	config.ClientCAs = c.roots()
	return config
}

// ClientTLS talks to any node of the credential's cluster.
func (c Credential) ClientTLS() *tls.Config { return c.clientTLS(ControlPlane, Worker) }

// ControlPlaneClientTLS talks to control planes only, for answers that a worker must not forge.
func (c Credential) ControlPlaneClientTLS() *tls.Config { return c.clientTLS(ControlPlane) }

func (c Credential) clientTLS(servers ...Role) *tls.Config {
	config := c.baseTLS(x509.ExtKeyUsageServerAuth, servers...)
	// All machines of a role share one certificate, so there is no host name to compare.
	// VerifyConnection checks the chain and the role instead.
	config.InsecureSkipVerify = true //nolint:gosec // see above
	return config
}

func (c Credential) baseTLS(usage x509.ExtKeyUsage, peers ...Role) *tls.Config {
	own := tls.Certificate{Certificate: [][]byte{c.cert.Raw}, PrivateKey: c.secret().key, Leaf: c.cert}
	options := x509.VerifyOptions{Roots: c.roots(), KeyUsages: []x509.ExtKeyUsage{usage}}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{own},
		// Unlike VerifyPeerCertificate, this also runs on resumed connections.
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return ErrOtherCluster
			}
			return c.verify(state.PeerCertificates[0], options, peers)
		},
	}
}

func (c Credential) verify(cert *x509.Certificate, options x509.VerifyOptions, roles []Role) error {
	id, err := IdentityOf(cert)
	if err != nil || id.Cluster != c.id.Cluster || cert.CheckSignatureFrom(c.ca) != nil {
		return fmt.Errorf("%w; check the address, and that both sides come from the same secrets folder", ErrOtherCluster)
	}
	if !slices.Contains(roles, id.Role) {
		return fmt.Errorf("%w: it is %s, and this call needs one of %v; check the address", ErrWrongRole, id.Role, roles)
	}
	if _, err := cert.Verify(options); err != nil {
		return fmt.Errorf("check the peer's certificate: %w", err)
	}
	return nil
}

func (c Credential) roots() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.ca)
	return pool
}
