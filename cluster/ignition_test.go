package cluster

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
	"github.com/vincent-petithory/dataurl"

	"github.com/imgctl/imgctl/internal/ignition"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

func ignitionOf(file string) ([]byte, error) {
	c, err := Load(file)
	if err != nil {
		return nil, err
	}
	secrets, err := OpenSecrets(file)
	if err != nil {
		return nil, err
	}
	return c.Ignition(secrets, Selector{Role: nodeconfig.ControlPlane})
}

func unpack(t *testing.T, r types.Resource) []byte {
	t.Helper()
	url, err := dataurl.DecodeString(*r.Source)
	if err != nil {
		t.Fatal(err)
	}
	if r.Compression == nil || *r.Compression == "" {
		return url.Data
	}
	reader, err := gzip.NewReader(bytes.NewReader(url.Data))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// parseGenerated reads the version itself, since Parse translates every config to 3.5.0.
func parseGenerated(t *testing.T, raw []byte) (types.Config, report.Report, error) {
	t.Helper()
	if version, _, err := util.GetConfigVersion(raw); err != nil || version.String() != "3.5.0" {
		t.Errorf("got version %s, %v; want 3.5.0", version, err)
	}
	return ignition.Parse(raw)
}

// withSecrets writes a cluster file, given without its head, and other files beside fresh secrets.
func withSecrets(t *testing.T, text string, beside ...string) string {
	t.Helper()
	file := initialised(t, "prod")
	for other := range slices.Chunk(beside, 2) {
		write(t, filepath.Join(filepath.Dir(file), other[0]), other[1])
	}
	return write(t, file, head+text)
}

// parsedIgnition returns a control plane's config as Ignition reads it, and its files by path.
func parsedIgnition(t *testing.T, file string) (types.Config, map[string]types.File) {
	t.Helper()
	raw, err := ignitionOf(file)
	if err != nil {
		t.Fatal(err)
	}
	config, found, err := parseGenerated(t, raw)
	if err != nil {
		t.Fatal(err, found)
	}
	files := map[string]types.File{}
	for _, f := range config.Storage.Files {
		files[f.Path] = f
	}
	return config, files
}

func TestIgnitionDeliversWhatANodeReads(t *testing.T) {
	file := initialised(t, "prod")
	raw, err := ignitionOf(file)
	if err != nil {
		t.Fatal(err)
	}
	config, found, err := parseGenerated(t, raw)
	if err != nil || len(found.Entries) > 0 {
		t.Fatalf("Ignition's parser: %v, %v", err, found)
	}
	files, modes := map[string][]byte{}, map[string]int{}
	for _, f := range config.Storage.Files {
		if !*f.Overwrite {
			t.Fatalf("%s is not overwritten", f.Path)
		}
		files[f.Path], modes[f.Path] = unpack(t, f.Contents), *f.Mode
		if f.Path != nodeconfig.KeyPath && bytes.Contains(files[f.Path], []byte("PRIVATE")) {
			t.Errorf("%s holds a key", f.Path)
		}
	}
	want := map[string]int{nodeconfig.Path: 0o644, nodeconfig.CAPath: 0o644, nodeconfig.CertPath: 0o644, nodeconfig.KeyPath: 0o600}
	if !maps.Equal(modes, want) {
		t.Errorf("got %v", modes)
	}
	if node, err := nodeconfig.Parse(files[nodeconfig.Path]); err != nil || node.Cluster != "prod" {
		t.Errorf("got %+v, %v", node, err)
	}
	node, err := pki.LoadCredential(files[nodeconfig.CAPath], files[nodeconfig.CertPath], files[nodeconfig.KeyPath])
	if err != nil || node.Identity() != (pki.Identity{Cluster: "prod", Role: pki.ControlPlane, Generation: 1}) {
		t.Fatalf("got %v, %v", node, err)
	}
	secrets, err := OpenSecrets(file)
	if err != nil {
		t.Fatal(err)
	}
	if operator, err := secrets.Operator(); err != nil || operator.Identity().Role != pki.Operator || !bytes.Equal(operator.CAPEM(), node.CAPEM()) {
		t.Errorf("got %v, %v", operator, err)
	}
}

func TestIgnitionRepeatsWithoutTheCAKey(t *testing.T) {
	file := initialised(t, "prod")
	first, err := ignitionOf(file)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(filepath.Join(filepath.Dir(file), secretsDir, caKeyFile)); err != nil {
		t.Fatal(err)
	}
	if second, err := ignitionOf(file); err != nil || !bytes.Equal(first, second) {
		t.Errorf("the second config differs: %v", err)
	}
}

func TestBadSecretsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func() error{
		"git ignores it":        func() error { return os.Rename("../"+secretsDir, "../moved") },
		"control-plane.1.key: ": func() error { return os.Remove("control-plane.1.key") },
		"is unusable":           func() error { return os.Truncate("control-plane.1.key", 100) },
		"is damaged":            func() error { return os.Truncate(indexFile, 10) },
		"or a newer one":        func() error { return replaceIn(indexFile, "/v1", "/v2") },
		"change the name back":  func() error { return replaceIn("../"+FileName, "name: prod", "name: lab") },
		"is for the operator": func() error {
			return errors.Join(os.Rename("operator.1.crt", "control-plane.1.crt"), os.Rename("operator.1.key", "control-plane.1.key"))
		},
	} {
		t.Run(want, func(t *testing.T) {
			file := initialised(t, "prod")
			t.Chdir(filepath.Join(filepath.Dir(file), secretsDir))
			if err := spoil(); err != nil {
				t.Fatal(err)
			}
			_, err := ignitionOf(file)
			wantInvalid(t, err, want)
		})
	}
}

func replaceIn(path, from, to string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Replace(string(data), from, to, 1)), 0o600)
}
