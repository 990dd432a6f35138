package signing

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/secureboot"
)

func check(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
}

func generate(t *testing.T, request Request) string {
	request.Dir = filepath.Join(t.TempDir(), "new", "keys")
	check(t, Generate(request), "")
	return request.Dir
}

func sign(t *testing.T, dir, command string) (Keys, []byte, error) {
	keys, err := Load(t.Context(), dir, command)
	if err != nil {
		return keys, nil, err
	}
	signed, err := keys.Sign(disktest.EFIProgram(nil))
	return keys, signed, err
}

func TestACommandSignsAsTheKeyDoes(t *testing.T) {
	disktest.Run(t, "openssl", "version")
	own, vendor := generate(t, Request{}), generate(t, Request{})
	keys, want, err := sign(t, own, "")
	check(t, errors.Join(err, secureboot.VerifyProgram(bytes.NewReader(want), keys.Trusts)), "")

	outside := generate(t, Request{DBCertificate: own + "/db.crt", AlsoTrust: []string{vendor + "/db.crt"}})
	command := func(dir string) string {
		return "openssl pkeyutl -sign -pkeyopt digest:sha256 -inkey " + dir + "/db.key"
	}
	keys, got, err := sign(t, outside, command(own))
	if check(t, err, ""); !bytes.Equal(got, want) || len(keys.Trusts) != 1 || len(keys.Enrolment) != 6 {
		t.Errorf("same bytes: %t; %d trusted, %d enrolment files", bytes.Equal(got, want), len(keys.Trusts), len(keys.Enrolment))
	}
	if theirs, _, _ := sign(t, vendor, ""); !bytes.Contains(keys.Enrolment["db.auth"], theirs.Trusts[0]) {
		t.Error("firmware would not trust the vendor")
	}
	for command, want := range map[string]string{"": "--sign-command", command(vendor): "check the key", "echo 00": "check the key", "PIN=s3cret false": "failed: exit status 1; it"} {
		_, _, err := sign(t, outside, command)
		if check(t, err, want); strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the PIN is in %v", err)
		}
	}
}

func TestKeysAreNeitherOverwrittenNorMixed(t *testing.T) {
	dir, other := generate(t, Request{}), generate(t, Request{})
	check(t, Generate(Request{Dir: dir}), "never overwritten")
	check(t, Generate(Request{Dir: dir + "/more", DBCertificate: dir + "/db.key"}), "holds no certificate")
	for path, want := range map[string]os.FileMode{dir: 0o700, dir + "/db.key": 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, error %v", path, info, err)
		}
	}
	load := func(change error, want string) {
		t.Helper()
		_, _, err := sign(t, dir, "")
		check(t, errors.Join(change, err), want)
	}
	load(os.Rename(other+"/db.auth", dir+"/db.auth"), "would not boot")
	load(os.Remove(dir+"/db.auth"), "restore it")
	load(errors.Join(os.Remove(dir+"/PK.auth"), os.Remove(dir+"/KEK.auth")), "")
	load(os.Rename(other+"/db.key", dir+"/db.key"), "is not the key")
}

func TestKeysFollowALinkAndADamagedCertificateIsReported(t *testing.T) {
	vault, link := filepath.Join(t.TempDir(), "vault"), filepath.Join(t.TempDir(), "keys")
	check(t, os.Symlink(vault, link), "")
	check(t, Generate(Request{Dir: link}), "leads nowhere")
	check(t, os.Mkdir(vault, 0o700), "")
	check(t, Generate(Request{Dir: link}), "")
	check(t, os.Truncate(filepath.Join(vault, "KEK.crt"), 100), "")
	_, err := Load(t.Context(), link, "")
	check(t, err, "KEK.crt holds no certificate")
	check(t, os.Remove(filepath.Join(vault, "KEK.crt")), "")
	_, err = Load(t.Context(), link, "")
	check(t, err, "")
}
