package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"
)

func newMachineKey(t *testing.T) MachineKey {
	t.Helper()
	key, err := NewMachineKey()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestReloadedMachineKeySignsAsTheSameMachine(t *testing.T) {
	first := newMachineKey(t)
	key, err := LoadMachineKey(first.KeyPEM())
	if err != nil {
		t.Fatal(err)
	}
	public, signature, err := key.Sign("vote", []byte("yes"))
	if err != nil {
		t.Fatal(err)
	}
	if id, err := VerifyMachine(public, signature, "vote", []byte("yes")); err != nil || id != first.ID() || len(id) != 32 || id == newMachineKey(t).ID() {
		t.Errorf("got %q, %v; want %q", id, err, first.ID())
	}
	if _, err := LoadMachineKey(first.KeyPEM()[:90]); err == nil {
		t.Error("half a key loaded")
	}
}

func TestSignatureHoldsForOneKeyPurposeAndMessage(t *testing.T) {
	public, signature, err := newMachineKey(t).Sign("vote", []byte("yes"))
	if err != nil {
		t.Fatal(err)
	}
	weak, _ := ecdsa.GenerateKey(elliptic.P224(), rand.Reader)
	weakPublic, _ := x509.MarshalPKIXPublicKey(weak.Public())
	weakSignature, _ := ecdsa.SignASN1(rand.Reader, weak, digest("vote", []byte("yes")))
	for name, c := range map[string]struct {
		public, signature []byte
		purpose, message  string
	}{
		"another purpose":  {public, signature, "join", "yes"},
		"another message":  {public, signature, "vote", "no"},
		"a moved boundary": {public, signature, "votey", "es"},
		"another key":      {newMachineKey(t).public, signature, "vote", "yes"},
		"a padded key":     {append(bytes.Clone(public), 0), signature, "vote", "yes"},
		"a weak key":       {weakPublic, weakSignature, "vote", "yes"},
		"no key":           {nil, signature, "vote", "yes"},
		"no signature":     {public, nil, "vote", "yes"},
	} {
		if id, err := VerifyMachine(c.public, c.signature, c.purpose, []byte(c.message)); err == nil {
			t.Errorf("%s passed as %s", name, id)
		}
	}
}

func TestPrintingNeverShowsAMachineKey(t *testing.T) {
	key := newMachineKey(t)
	line := bytes.Split(key.KeyPEM(), []byte("\n"))[1]
	out := fmt.Sprintf("%v %+v %#v", key, &key, key)
	for _, trace := range []string{"PRIVATE KEY", " D:", strings.Trim(fmt.Sprintf("%d", line), "[]")} {
		if strings.Contains(out, trace) {
			t.Errorf("the output holds %q", trace)
		}
	}
}
