package kube

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
)

func newKey(t *testing.T) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestCheckServing(t *testing.T) {
	type (
		outer = SigningRequest
		inner = x509.CertificateRequest
	)
	addrs := []netip.Addr{netip.MustParseAddr("192.0.2.21"), netip.MustParseAddr("2001:db8::21")}
	for name, tc := range map[string]struct {
		change func(*outer, *inner)
		want   string
	}{
		"its own":        {func(*outer, *inner) {}, ""},
		"another node":   {func(r *outer, _ *inner) { r.Spec.Username = "system:node:cp2" }, "not this node's"},
		"not a node":     {func(r *outer, _ *inner) { r.Spec.Groups = nil }, "not this node's"},
		"another signer": {func(r *outer, _ *inner) { r.Spec.SignerName = "kubernetes.io/kube-apiserver-client" }, "not this node's"},
		"client usage":   {func(r *outer, _ *inner) { r.Spec.Usages = append(r.Spec.Usages, "client auth") }, `usage "client auth"`},
		"other subject":  {func(_ *outer, c *inner) { c.Subject.CommonName = "system:node:cp2" }, "subject"},
		"other group":    {func(_ *outer, c *inner) { c.Subject.Organization = []string{"system:nodes", "system:masters"} }, "subject"},
		"other name":     {func(_ *outer, c *inner) { c.DNSNames = append(c.DNSNames, "kubernetes.default") }, `name "kubernetes.default"`},
		"other address":  {func(_ *outer, c *inner) { c.IPAddresses = append(c.IPAddresses, net.ParseIP("10.96.0.1")) }, "address 10.96.0.1"},
		"email":          {func(_ *outer, c *inner) { c.EmailAddresses = []string{"a@example.com"} }, "email"},
	} {
		request := decode[outer](t, `{"spec": {"signerName": "kubernetes.io/kubelet-serving", "usages": ["digital signature", "server auth"],
			"username": "system:node:cp1", "groups": ["system:nodes", "system:authenticated"]}}`)
		csr := inner{
			Subject:  pkix.Name{CommonName: "system:node:cp1", Organization: []string{"system:nodes"}},
			DNSNames: []string{"cp1"}, IPAddresses: []net.IP{net.ParseIP("192.0.2.21"), net.ParseIP("2001:db8::21")},
		}
		tc.change(&request, &csr)
		der, err := x509.CreateCertificateRequest(rand.Reader, &csr, newKey(t))
		if err != nil {
			t.Fatal(err)
		}
		request.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
		if err := request.CheckServing("cp1", addrs); (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}

func TestCallsToTheAPIUseNoProxy(t *testing.T) {
	transport, err := Transport(CA{Certificate: &x509.Certificate{}, key: newKey(t)})
	if plain, ok := transport.(*http.Transport); err != nil || !ok || plain.Proxy != nil {
		t.Errorf("got %+v, %v", transport, err)
	}
}
