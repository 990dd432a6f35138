package main

import (
	"encoding/pem"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEnvironmentComesFromThePodsStatus(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pod, ok := map[string]string{
			"/api/v1/namespaces/ns/pods/running": `{"status": {"hostIPs": [{"ip": "2001:db8::7"}, {"ip": "192.0.2.7"}]}}`,
			"/api/v1/namespaces/ns/pods/new":     `{"status": {}}`,
		}[r.URL.Path]
		if !ok || r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write([]byte(pod))
	}))
	defer server.Close()
	account := t.TempDir()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	api, err := url.Parse(server.URL)
	err = errors.Join(err, os.WriteFile(filepath.Join(account, "ca.crt"), ca, 0o600), os.WriteFile(filepath.Join(account, "token"), []byte("secret"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("POD_NAMESPACE", "ns")
	t.Setenv("POD_NAME", "running")
	want := map[string]string{
		"KUBERNETES_SERVICE_HOST": api.Hostname(), "KUBERNETES_SERVICE_PORT": api.Port(),
		"FLANNELD_PUBLIC_IP": "192.0.2.7", "FLANNELD_PUBLIC_IPV6": "2001:db8::7",
	}
	if got, err := environment(api, account); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for pod, want := range map[string]string{"new": "not reported them yet", "other": "403"} {
		t.Setenv("POD_NAME", pod)
		if _, err := environment(api, account); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
