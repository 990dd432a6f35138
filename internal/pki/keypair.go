package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
)

const (
	certBlock = "CERTIFICATE"
	keyBlock  = "PRIVATE KEY"
)

type keyPair struct {
	cert *x509.Certificate
	// secret is a function because no printer or encoder can look inside one, not even by
	// reflection on a struct that holds the pair in an unexported field.
	secret func() privateKey
}

type privateKey struct {
	key *ecdsa.PrivateKey
	pem []byte
}

// CertPEM returns the certificate.
func (p keyPair) CertPEM() []byte { return encodeCert(p.cert) }

// KeyPEM returns the private key, for a file that only its owner can read.
func (p keyPair) KeyPEM() []byte { return bytes.Clone(p.secret().pem) }

func pairUp(cert *x509.Certificate, key *ecdsa.PrivateKey) (keyPair, error) {
	if !key.PublicKey.Equal(cert.PublicKey) {
		return keyPair{}, errors.New("the key does not belong to the certificate")
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return keyPair{}, fmt.Errorf("encode the key: %w", err)
	}
	secret := privateKey{key: key, pem: pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: der})}
	return keyPair{cert: cert, secret: func() privateKey { return secret }}, nil
}

func loadKeyPair(certPEM, keyPEM []byte) (keyPair, error) {
	cert, err := decodeCert(certPEM)
	if err != nil {
		return keyPair{}, fmt.Errorf("the certificate %w", err)
	}
	key, err := decodeKey(keyPEM)
	if err != nil {
		return keyPair{}, err
	}
	return pairUp(cert, key)
}

func decodeKey(keyPEM []byte) (*ecdsa.PrivateKey, error) {
	block, _ := pem.Decode(keyPEM)
	if block == nil || block.Type != keyBlock {
		return nil, errors.New("the key is not a PEM private key")
	}
	// The parser's own error may quote bytes of the key.
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, ok := parsed.(*ecdsa.PrivateKey)
	if err != nil || !ok {
		return nil, errors.New("the key is damaged, or not an ECDSA key")
	}
	return key, nil
}

func encodeCert(cert *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certBlock, Bytes: cert.Raw})
}

func decodeCert(data []byte) (*x509.Certificate, error) {
	block, _ := pem.Decode(data)
	if block == nil || block.Type != certBlock {
		return nil, errors.New("is not a PEM certificate")
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("is damaged: %w", err)
	}
	return cert, nil
}
