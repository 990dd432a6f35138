package kube

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
)

const minRSABits = 2048

// ParseCSR reads a certificate request whose key is strong enough, and has signed it.
func ParseCSR(text string) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("it is not PEM")
	}
	csr, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	if key, isRSA := csr.PublicKey.(*rsa.PublicKey); isRSA && key.N.BitLen() < minRSABits {
		return nil, errors.New("its RSA key is too short")
	}
	return csr, csr.CheckSignature()
}

// CertificatePEM encodes a certificate.
func CertificatePEM(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
