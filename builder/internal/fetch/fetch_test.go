package fetch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const content = "the pinned bytes"

// Go reads the proxy variables once, and never applies them to loopback, where the other tests' servers are.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host == "mirror.invalid" {
			fmt.Fprint(w, content)
		}
	}))
	for name, value := range map[string]string{"HTTP_PROXY": "", "http_proxy": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	defer proxy.Close()
	m.Run()
}

func get(t *testing.T, url, path string) (counted int64, err error) {
	file := File{URL: url, Size: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
	err = Client{FirstRetry: time.Millisecond}.Download(t.Context(), file, path, func(n int64) { counted += n })
	return counted, err
}

func TestProxyVariablesAreHonoured(t *testing.T) {
	if _, err := get(t, "http://mirror.invalid/file", filepath.Join(t.TempDir(), "file")); err != nil {
		t.Fatal(err)
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	requests := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch requests++; requests {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			fmt.Fprint(w, content[:4])
		default:
			fmt.Fprint(w, content)
		}
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "file")
	counted, err := get(t, server.URL, path)
	if data, _ := os.ReadFile(path); err != nil || string(data) != content || counted != int64(len(content)) {
		t.Errorf("got %q, counted %d bytes, error %v", data, counted, err)
	}
}

func TestLastingFaultsAreNot(t *testing.T) {
	right := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) }
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		path  string
		want  error
	}{
		"missing":   {http.NotFound, "", ErrNotFound},
		"altered":   {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.ToUpper(content)) }, "", ErrMismatch},
		"too long":  {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat(content, 1000)) }, "", ErrMismatch},
		"disk full": {right, "/dev/full", syscall.ENOSPC},
	} {
		t.Run(name, func(t *testing.T) {
			requests := 0
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { requests++; c.serve(w, r) }))
			if c.path == "" {
				c.path = filepath.Join(t.TempDir(), "file")
			}
			_, err := get(t, strings.Replace(server.URL, "://", "://user:hunter2@", 1), c.path)
			server.Close()
			if !errors.Is(err, c.want) || requests != 1 || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("after %d requests: %v", requests, err)
			}
		})
	}
}
