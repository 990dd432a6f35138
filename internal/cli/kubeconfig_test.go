package cli

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKubeconfigFileIsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte("old"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := writeKubeconfigFile(path, []byte("new")); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || string(data) != "new" {
		t.Errorf("got %v, %q, %v", info, data, err)
	}
	if err := writeKubeconfigFile(filepath.Dir(path), nil); exitCode(err) != exitInvalid {
		t.Errorf("writing to a folder: got %v", err)
	}
}

func TestWrongCallsOfKubeconfigAndCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(
		os.WriteFile("cluster.yaml", []byte("apiVersion: imgctl/v1\nkind: Cluster\nname: lab\nprofile: cilium-kpr\n"), 0o644),
		os.WriteFile("empty", nil, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	for call, want := range map[string]string{
		"kubeconfig":                            "there is no folder secrets",
		"kubeconfig --address https://cp1":      "is not a host",
		"check --timeout 0":                     "more than zero",
		"check --kubeconfig missing":            "imgctl kubeconfig -o FILE",
		"check --kubeconfig empty":              "names no cluster",
		"check --kubeconfig empty --address cp": "give one or the other",
	} {
		var stdout, stderr strings.Builder
		if code := Run(t.Context(), strings.Fields(call), &stdout, &stderr); code != exitInvalid || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d, %q; want %q", call, code, stderr.String(), want)
		}
	}
}

func TestCheckReportsARefusedCredentialAsJSON(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer api.Close()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	kubeconfig := "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\nclusters: [{name: a, cluster: {server: '" + api.URL + "'}}]\n"
	if err := os.WriteFile(path, []byte(kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	code := Run(t.Context(), []string{"check", "--json", "--kubeconfig", path}, &stdout, &stderr)
	var report checkReport
	if err := json.Unmarshal([]byte(stdout.String()), &report); err != nil {
		t.Fatalf("%v in %q; stderr %q", err, stdout.String(), stderr.String())
	}
	if code != exitFailure || report.Passed || !strings.Contains(report.Checks[0].Detail, "refuses the kubeconfig's credential") {
		t.Errorf("exit %d, %+v", code, report)
	}
}
