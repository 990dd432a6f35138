package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"
)

// Certificates are valid on any clock: a machine with a flat battery must still be reachable, and
// a config must still work after years in a drawer. The end date is RFC 5280's "no expiry".
var (
	notBefore = time.Unix(0, 0).UTC()
	notAfter  = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
)

// CA is the operator's certificate authority for one cluster. Printing it never shows the key.
type CA struct {
	keyPair
}

// NewCA makes a CA with a fresh key.
func NewCA(cluster string) (CA, error) {
	if cluster == "" {
		return CA{}, errors.New("a CA needs the name of its cluster")
	}
	pair, err := newKeyPair(&x509.Certificate{
		Subject:        pkix.Name{Organization: []string{cluster}, CommonName: "imgctl CA"},
		KeyUsage:       x509.KeyUsageCertSign,
		IsCA:           true,
		MaxPathLenZero: true,
	}, nil)
	return CA{pair}, err
}

// LoadCA reads a CA back from what its CertPEM and KeyPEM returned.
func LoadCA(certPEM, keyPEM []byte) (CA, error) {
	pair, err := loadKeyPair(certPEM, keyPEM)
	if err != nil {
		return CA{}, err
	}
	if !pair.cert.IsCA || len(pair.cert.Subject.Organization) != 1 {
		return CA{}, errors.New("the certificate is not that of an imgctl CA")
	}
	return CA{pair}, nil
}

// Issue makes a credential with a fresh key for the CA's cluster.
func (ca CA) Issue(role Role, generation int) (Credential, error) {
	id := Identity{Cluster: ca.cert.Subject.Organization[0], Role: role, Generation: generation}
	if !id.valid() {
		return Credential{}, fmt.Errorf("cannot issue a credential for role %q and generation %d", role, generation)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{Organization: []string{id.Cluster}, CommonName: string(role)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	template.URIs = append(template.URIs, id.uri())
	if role != Operator {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	pair, err := newKeyPair(template, &ca.keyPair)
	if err != nil {
		return Credential{}, err
	}
	return Credential{keyPair: pair, ca: ca.cert, id: id}, nil
}

// newKeyPair certifies a fresh key. With no issuer, the key signs its own certificate.
func newKeyPair(template *x509.Certificate, issuer *keyPair) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, fmt.Errorf("make a key: %w", err)
	}
	template.NotBefore, template.NotAfter = notBefore, notAfter
	template.BasicConstraintsValid = true
	parent, signer := template, key
	if issuer != nil {
		parent, signer = issuer.cert, issuer.secret().key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return keyPair{}, fmt.Errorf("sign a certificate: %w", err)
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return keyPair{}, fmt.Errorf("read the new certificate back: %w", err)
	}
	return pairUp(cert, key)
}
