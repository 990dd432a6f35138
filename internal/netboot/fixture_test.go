package netboot

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

const (
	cpMAC, cpOtherMAC = "52:54:00:00:00:01", "52:54:00:00:01:01"
	workerMAC         = "52:54:00:00:00:02"
	strangerMAC       = "52:54:00:00:00:99"

	clusterText = `apiVersion: imgctl/v1
kind: Cluster
name: lab
profile: flannel
controlPlane: {peers: [192.0.2.21]}
pools: {general: {}}
nodes:
  - {name: cp1, role: control-plane, macs: ["` + cpMAC + `", "` + cpOtherMAC + `"]}
  - {name: w1, role: worker, macs: ["` + workerMAC + `"]}
  - {name: cloud1, role: worker}
`
)

var partNames = map[string]string{
	imagemeta.PartUKI: "p-amd64.efi", imagemeta.PartKernel: "p-amd64.vmlinuz", imagemeta.PartInitrd: "p-amd64.initrd",
	imagemeta.PartRoot: "p-amd64.root", imagemeta.PartIPXEBIOS: "undionly.kpxe", imagemeta.PartIPXEUEFI: "snponly.efi",
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%.3000s", want, got)
		}
	}
}

// transcript is what a server has printed.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *transcript) await(t testing.TB, text string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(l.String(), text); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%q did not appear in:\n%s", text, l)
		}
	}
}

// fixture is a cluster's folder, with a build's files in out.
type fixture struct {
	Options
	out string
	log *transcript
}

// newFixture makes files of noise, except that the parts in sizes are sparse and of that size.
func newFixture(t testing.TB, sizes map[string]int64, edits ...func(*imagemeta.Manifest)) fixture {
	dir := t.TempDir()
	f := fixture{out: filepath.Join(dir, "out"), log: new(transcript)}
	f.Options = Options{Interface: serverLink, HTTPPort: 8080, ClusterFile: filepath.Join(dir, cluster.FileName), Out: f.log, Notes: f.log}
	must(t, cluster.Init(dir, "lab", "flannel"))
	f.edit(t, clusterText)
	must(t, os.Mkdir(f.out, 0o700))
	manifest := imagemeta.Manifest{
		APIVersion: imagemeta.APIVersion, Kind: imagemeta.KindManifest, Image: imagemeta.Image{Profile: "flannel", Arch: "amd64"},
		InstallerArgs: []string{"console=ttyS0", `a="b c"`},
	}
	for i, part := range servedParts {
		file := imagemeta.File{Name: partNames[part], Format: imagemeta.FormatPXE, Part: part, Size: 70000 + int64(i), SHA256: part}
		must(t, os.WriteFile(filepath.Join(f.out, file.Name), disktest.Noise(byte(i), int(file.Size)), 0o600))
		if size, ok := sizes[part]; ok {
			file.Size = size
			must(t, os.Truncate(filepath.Join(f.out, file.Name), size))
		}
		manifest.Files = append(manifest.Files, file)
	}
	for _, edit := range edits {
		edit(&manifest)
	}
	data, err := json.Marshal(manifest)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(f.out, imagemeta.ManifestName), data, 0o600))
	return f
}

// edit replaces the cluster file as editors do.
func (f fixture) edit(t testing.TB, text string) {
	must(t, os.WriteFile(f.ClusterFile+"~", []byte(text), 0o600))
	must(t, os.Rename(f.ClusterFile+"~", f.ClusterFile))
}

func (f fixture) content(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join(f.out, name))
	must(t, err)
	return string(data)
}

// config is what `imgctl ignition` prints.
func (f fixture) config(t testing.TB, s cluster.Selector) string {
	c, err := cluster.Load(f.ClusterFile)
	must(t, err)
	secrets, err := cluster.OpenSecrets(f.ClusterFile)
	must(t, err)
	config, err := c.Ignition(secrets, s)
	must(t, err)
	return string(config)
}
