package addon

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

// inFolder writes files to a new folder, and makes that the current one.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func tgz(t *testing.T, name, text string) string {
	var data bytes.Buffer
	packer := gzip.NewWriter(&data)
	archive := tar.NewWriter(packer)
	headerErr := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})
	_, err := archive.Write([]byte(text))
	if err := errors.Join(headerErr, err, archive.Close(), packer.Close()); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func TestProfileFilesLieWhereNodesLook(t *testing.T) {
	inFolder(t, map[string]string{
		"b.yaml":           "\ufeff---\r\n# only a comment\r\n---\r\napiVersion: v1\r\nkind: B",
		"a.json":           `{"apiVersion": "v1", "kind": "A"}`,
		"net/Chart.yaml":   "name: net\ndependencies: [{name: sub}]",
		"net/.helmignore":  "# values.yaml\r\nprod-*.yaml\r\n/ci/\r\n!values.yaml\r\n",
		"net/values.yaml":  "",
		"net/prod-eu.yaml": "", "net/ci/a": "", "net/.git/config": "", "net/charts/sub-1.0.0.tgz": "", "net/templates/ci/a.yaml": "",
		"app-1.0.0.tgz": tgz(t, "folder/Chart.yaml", "name: app"),
	})
	files, err := Files(&profiles.Profile{
		Charts:    []string{"app-1.0.0.tgz"},
		CustomCNI: profiles.CustomCNI{Manifests: []string{"b.yaml", "a.json"}, Chart: "net", Values: []byte(`{"mtu":1400000,"tag":"1"}`)},
	}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		ManifestPath("custom"):                  "---\napiVersion: v1\nkind: B\n---\n" + `{"apiVersion": "v1", "kind": "A"}` + "\n",
		imagemeta.CustomValuesPath:              "mtu: 1400000\ntag: \"1\"\n",
		imagemeta.ChartsDir + "/app/Chart.yaml": "name: app",
	} {
		if got, err := files.ReadFile(name); string(got) != want {
			t.Errorf("%s holds %q, error %v", name, got, err)
		}
	}
	var baked []string
	for _, name := range files.Glob(imagemeta.ChartsDir + "/custom/**/*") {
		baked = append(baked, strings.TrimPrefix(name, imagemeta.ChartsDir+"/custom/"))
	}
	want := []string{".helmignore", "Chart.yaml", "charts", "charts/sub-1.0.0.tgz", "templates", "templates/ci", "templates/ci/a.yaml", "values.yaml"}
	if !slices.Equal(baked, want) {
		t.Errorf("the chart holds %v", baked)
	}
	if manifests, charts := Names(files.Glob("/**")); !slices.Equal(manifests, []string{"custom"}) || !slices.Equal(charts, []string{"app", "custom"}) {
		t.Errorf("manifests %v, charts %v", manifests, charts)
	}
}

func TestChartWithoutValuesGetsEmptyOnes(t *testing.T) {
	inFolder(t, map[string]string{"Chart.yaml": "name: net"})
	files, err := Files(&profiles.Profile{CustomCNI: profiles.CustomCNI{Chart: "."}}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := files.ReadFile(imagemeta.CustomValuesPath); string(got) != "{}\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadChartsAndManifestsAreRefused(t *testing.T) {
	inFolder(t, map[string]string{
		"empty/a": "", "up/Chart.yaml": "name: ../up", "taken/Chart.yaml": "name: cilium", "needy/Chart.yaml": "name: a\ndependencies: [{name: b}]",
		"page.tgz": "<html>", "out.tgz": tgz(t, "a/../../b", ""), "cut.tgz": tgz(t, "a/Chart.yaml", "name: a")[:40],
		"values.yaml": "apiVersion: v1\nkind: A\n---\nmtu: 1", "blank.yaml": "# nothing\n", "page.yaml": "404: Not Found: here",
	})
	for source, want := range map[string]string{
		"empty": "no Chart.yaml", "up": `the name "../up"`, "taken": "cilium is taken", "needy": "helm dependency build",
		"page.tgz": "not a whole .tgz", "cut.tgz": "not a whole .tgz", "out.tgz": "not a file in the chart's folder",
		"values.yaml": "document 2 lacks apiVersion or kind", "blank.yaml": "no Kubernetes object", "page.yaml": "document 1 is not",
	} {
		profile := profiles.Profile{Charts: []string{source}}
		if strings.HasSuffix(source, ".yaml") {
			profile = profiles.Profile{CustomCNI: profiles.CustomCNI{Manifests: []string{source}}}
		}
		if _, err := Files(&profile, nil, []string{"cilium"}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), source) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
