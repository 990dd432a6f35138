package pki

import (
	"crypto/x509"
	"fmt"
)

// Credential is a certificate, its key and the CA that signed it. Printing it never shows the key.
type Credential struct {
	keyPair
	ca *x509.Certificate
	id Identity
}

// LoadCredential reads a credential and checks that its three parts belong together.
func LoadCredential(caPEM, certPEM, keyPEM []byte) (Credential, error) {
	ca, err := decodeCert(caPEM)
	if err != nil {
		return Credential{}, fmt.Errorf("the CA's certificate %w", err)
	}
	pair, err := loadKeyPair(certPEM, keyPEM)
	if err != nil {
		return Credential{}, err
	}
	id, err := IdentityOf(pair.cert)
	if err != nil {
		return Credential{}, err
	}
	if err := pair.cert.CheckSignatureFrom(ca); err != nil {
		return Credential{}, fmt.Errorf("the certificate was not signed by this CA: %w", err)
	}
	return Credential{keyPair: pair, ca: ca, id: id}, nil
}

// Identity returns the cluster, role and generation that the credential names.
func (c Credential) Identity() Identity { return c.id }

// CAPEM returns the certificate of the CA that signed the credential.
func (c Credential) CAPEM() []byte { return encodeCert(c.ca) }

func (c Credential) String() string { return "credential: " + c.id.String() }
