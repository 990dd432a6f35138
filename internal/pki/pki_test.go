package pki

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

func newCA(t *testing.T, cluster string) CA {
	t.Helper()
	ca, err := NewCA(cluster)
	if err != nil {
		t.Fatal(err)
	}
	return ca
}

func issue(t *testing.T, ca CA, role Role) Credential {
	t.Helper()
	credential, err := ca.Issue(role, 1)
	if err != nil {
		t.Fatal(err)
	}
	return credential
}

func TestCredentialFromReloadedCAKeepsItsIdentity(t *testing.T) {
	first := newCA(t, "prod")
	ca, err := LoadCA(first.CertPEM(), first.KeyPEM())
	if err != nil {
		t.Fatal(err)
	}
	issued, err := ca.Issue(Worker, 7)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := LoadCredential(first.CertPEM(), issued.CertPEM(), issued.KeyPEM())
	if err != nil {
		t.Fatal(err)
	}
	if want := (Identity{Cluster: "prod", Role: Worker, Generation: 7}); loaded.Identity() != want {
		t.Errorf("got %v, want %v", loaded.Identity(), want)
	}
	if _, err := LoadCA(issued.CertPEM(), issued.KeyPEM()); err == nil {
		t.Error("a worker's certificate loaded as a CA")
	}
}

func TestIssueRefusesWhatIdentityOfWould(t *testing.T) {
	ca := newCA(t, "prod")
	if _, err := ca.Issue("admin", 1); err == nil {
		t.Error("issued for an unknown role")
	}
	if _, err := ca.Issue(Worker, 0); err == nil {
		t.Error("issued for generation 0")
	}
}

func TestLoadCredentialNamesTheBadPart(t *testing.T) {
	ca := newCA(t, "prod")
	own, sibling := issue(t, ca, ControlPlane), issue(t, ca, Worker)
	for want, parts := range map[string][3][]byte{
		"CA's certificate is not a PEM": {nil, own.CertPEM(), own.KeyPEM()},
		"the certificate is not a PEM":  {own.CAPEM(), own.KeyPEM(), own.KeyPEM()},
		"not a PEM private key":         {own.CAPEM(), own.CertPEM(), own.KeyPEM()[:90]},
		"does not belong":               {own.CAPEM(), own.CertPEM(), sibling.KeyPEM()},
		"not signed by this CA":         {newCA(t, "prod").CertPEM(), own.CertPEM(), own.KeyPEM()},
		"names no imgctl cluster":       {ca.CertPEM(), ca.CertPEM(), ca.KeyPEM()},
	} {
		if _, err := LoadCredential(parts[0], parts[1], parts[2]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPrintingNeverShowsAKey(t *testing.T) {
	ca := newCA(t, "prod")
	credential := issue(t, ca, Operator)
	var out bytes.Buffer
	for _, value := range []any{ca, &ca, credential, &credential, struct{ hidden Credential }{credential}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
			fmt.Fprintf(&out, verb, value)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		if err := json.NewEncoder(&out).Encode(value); err != nil {
			t.Fatal(err)
		}
	}
	for _, pair := range []keyPair{ca.keyPair, credential.keyPair} {
		line := bytes.Split(pair.KeyPEM(), []byte("\n"))[2]
		for _, trace := range []string{"PRIVATE KEY", " D:", string(line), fmt.Sprintf("%x", line), strings.Trim(fmt.Sprintf("%d", line), "[]")} {
			if strings.Contains(out.String(), trace) {
				t.Errorf("the output holds %q", trace)
			}
		}
	}
}
