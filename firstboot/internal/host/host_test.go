package host

import (
	"os"
	"strings"
	"testing"
)

func TestProgramsGetNoProxy(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://proxy.example.com:3128")
	t.Setenv("no_proxy", "localhost")
	out, err := Linux{}.Run(t.Context(), "env")
	if env := strings.ToLower(string(out)); err != nil || strings.Contains(env, "proxy") || !strings.Contains(env, "path=") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestFailureGivesCommandAndLastLines(t *testing.T) {
	_, err := Linux{}.Run(t.Context(), "sh", "-c", "seq 100 199 >&2; exit 3")
	if want := "`sh -c seq 100 199 >&2; exit 3` failed (exit status 3): 194 | 195 | 196 | 197 | 198 | 199"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestExcerptHidesSecrets(t *testing.T) {
	for _, output := range []string{
		"-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("hunter2\n", 20) + "-----END PRIVATE KEY-----",
		"-----BEGIN EC PRIVATE KEY-----\nhunter2",
		"client-key-data: LS0tLS1CRUdJTiBhunter2+/==",
		"Bearer eyJhbGci.hunter2.sig",
		"token abcdef.hunter2012345678",
		"proxy http://user:p@hunter2@proxy.example.com:3128",
	} {
		if got := Excerpt("error: " + output); strings.Contains(got, "hunter2") || !strings.HasPrefix(got, "error: ") {
			t.Errorf("got %q", got)
		}
	}
	const plain = "pull imgctl.invalid/etcd:3.6.17-0123@sha256:abc from https://192.0.2.1:6443/api"
	if got := Excerpt(plain); got != plain {
		t.Errorf("got %q", got)
	}
}

func TestWriteFileSetsTheModeAndLeavesNothingElse(t *testing.T) {
	root := Root(t.TempDir())
	for _, mode := range []os.FileMode{0o644, 0o600} {
		if err := root.WriteFile("/a/b/key", []byte(mode.String()), mode); err != nil {
			t.Fatal(err)
		}
		entries, _ := os.ReadDir(root.Path("/a/b"))
		data, _ := root.ReadFile("/a/b/key")
		info, err := os.Stat(root.Path("/a/b/key"))
		if err != nil || info.Mode() != mode || string(data) != mode.String() || len(entries) != 1 {
			t.Errorf("got %v, %q, %v, %v", info, data, entries, err)
		}
	}
}
