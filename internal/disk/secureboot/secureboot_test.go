package secureboot

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk/disktest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey(t *testing.T) Key {
	private, certificate := disktest.SigningKey(t)
	return Key{private, certificate}
}

func (k Key) files(t *testing.T) (key, certificate string) {
	write := func(kind string, data []byte) string {
		return disktest.WriteFile(t, "pem", pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}))
	}
	return write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(k.Signer))), write("CERTIFICATE", k.Certificate.Raw)
}

func (k Key) verify(program []byte) error {
	return VerifyProgram(bytes.NewReader(program), [][]byte{[]byte("no certificate"), k.Certificate.Raw})
}

func TestSbsigntoolsAgree(t *testing.T) {
	k := newKey(t)
	key, certificate := k.files(t)
	for _, tail := range []string{"", "symbols"} {
		program := append(disktest.EFIProgram([]byte("code")), tail...)
		signed := must(k.SignProgram(program))
		if out := disktest.Run(t, "sbverify", "--cert", certificate, disktest.WriteFile(t, "signed", signed)); !strings.Contains(out, "verification OK") {
			t.Errorf("sbverify says %s", out)
		}
		if !bytes.Equal(must(k.SignProgram(must(newKey(t).SignProgram(program)))), signed) {
			t.Error("signing again, over another signature, gives other bytes")
		}
		plain := disktest.WriteFile(t, "plain", program)
		disktest.Run(t, "sbsign", "--key", key, "--cert", certificate, "--output", plain+".signed", plain)
		if err := errors.Join(k.verify(signed), k.verify(must(os.ReadFile(plain+".signed")))); err != nil {
			t.Error(err)
		}
	}
}

func TestNoAlteredProgramPasses(t *testing.T) {
	k, program := newKey(t), disktest.EFIProgram([]byte("code"))
	signed := must(k.SignProgram(program))
	const checksum = 64 + checksumAt
	for i := range signed {
		altered := bytes.Clone(signed)
		altered[i]++
		// A signature has parts that nothing depends on, and must still be read without a panic.
		if k.verify(altered) == nil && i < len(program) && (i < checksum || i >= checksum+4) {
			t.Fatalf("byte %d may change", i)
		}
		if k.verify(signed[:i]) == nil {
			t.Fatalf("the first %d bytes pass", i)
		}
	}
	other := must(k.SignProgram(disktest.EFIProgram([]byte("other"))))
	l := must(readLayout(bytes.NewReader(other)))
	sum := func(of []byte) []byte { return must(l.digest(bytes.NewReader(of), int64(len(program)))) }
	for want, candidate := range map[string][]byte{
		"no signature":   program,
		"another key":    must(newKey(t).SignProgram(program)),
		"altered":        append(other[:len(program):len(program)], signed[len(program):]...),
		"has no signatu": append(bytes.Clone(signed), "more"...),
		"another key si": append(other[:len(program):len(program)], bytes.Replace(signed[len(program):], sum(signed), sum(other), 1)...),
	} {
		if err := k.verify(candidate); !errors.Is(err, ErrUntrusted) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestVariablesAreAsEfitoolsWritesThem(t *testing.T) {
	k, owner := newKey(t), uuid.New()
	key, certificate := k.files(t)
	list, auth := t.TempDir()+"/esl", t.TempDir()+"/auth"
	disktest.Run(t, "cert-to-efi-sig-list", "-g", owner.String(), certificate, list)
	value := SignatureLists(owner, k.Certificate)
	for _, name := range []string{PK, KEK, DB} {
		disktest.Run(t, "sign-efi-sig-list", "-t", "2026-03-04 05:06:07", "-k", key, "-c", certificate, name, list, auth)
		if got, want := must(k.SignVariable(name, value, time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC))), must(os.ReadFile(auth)); !bytes.Equal(got, want) {
			t.Errorf("%s is\n%x, want\n%x", name, got, want)
		}
	}
}
