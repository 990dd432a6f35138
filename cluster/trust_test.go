package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func certificate(t *testing.T, lifetime time.Duration) string {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Site CA"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Unix(0, 0), NotAfter: time.Now().Add(lifetime),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestTrustedCAsReachIgnitionAndTheNode(t *testing.T) {
	a, b := certificate(t, time.Hour), certificate(t, time.Hour)
	bundle := "\uFEFF" + strings.ReplaceAll(a+"subject=Site CA\n"+b, "\n", "\r\n")
	config, files := parsedIgnition(t, withSecrets(t, "trustedCAs: [bundle.pem, a.pem]", "bundle.pem", bundle, "a.pem", a))
	if cas := config.Ignition.Security.TLS.CertificateAuthorities; len(cas) != 1 || string(unpack(t, cas[0])) != a+b {
		t.Errorf("got %+v", cas)
	}
	node, err := nodeconfig.Parse(unpack(t, files[nodeconfig.Path].Contents))
	if err != nil || len(node.TrustedCAs) != 2 || node.TrustedCAs[1] != b {
		t.Errorf("got %q, %v", node.TrustedCAs, err)
	}
}

func TestBadOrExpiredCAsAreRefused(t *testing.T) {
	good := certificate(t, time.Hour)
	wantOneFault(t, map[string]string{
		"trustedCAs: expired":                       `"CN=Site CA" expired on`,
		"trustedCAs: cut":                           "cut short",
		"trustedCAs: key":                           "keep only certificates",
		"trustedCAs: der":                           "openssl x509",
		"trustedCAs: absent":                        "does not exist",
		"trustedCAs: '-----BEGIN CERTIFICATE-----'": "must be a file's path",
	}, "expired", good+certificate(t, -time.Hour), "cut", good+good[:100], "der", "0\x82\x01\x00",
		"key", good+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("S3CRET")})))
}

func TestSSHKeys(t *testing.T) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g ann"
	wantJSON(t, resolved(t, anyControlPlane, "sshKeys: ["+key+", "+key+"]").SSHKeys, `["`+key+`"]`)
	wantOneFault(t, map[string]string{
		"sshKeys: " + key[:40]:                                  "not a public key",
		"sshKeys: ~/.ssh/id_ed25519.pub":                        "the whole line",
		`sshKeys: "` + key + `\n` + key + `"`:                   "several lines",
		"sshKeys: '-----BEGIN OPENSSH PRIVATE KEY----- S3CRET'": "is a private key",
	})
}
