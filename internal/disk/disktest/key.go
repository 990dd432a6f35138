package disktest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"testing"
)

// SigningKey returns a new key for Secure Boot, and its certificate.
func SigningKey(t testing.TB) (*rsa.PrivateKey, *x509.Certificate) {
	t.Helper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}}
	var encoded []byte
	var certificate *x509.Certificate
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err == nil {
		encoded, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	}
	if err == nil {
		certificate, err = x509.ParseCertificate(encoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return key, certificate
}
