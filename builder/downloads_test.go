package builder

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/opencontainers/go-digest"

	"github.com/imgctl/imgctl/builder/internal/bundle"
	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/locking"
	"github.com/imgctl/imgctl/internal/progress"
)

// tgz takes names and contents in turn. Contents of "-> TARGET" make a link.
func tgz(t *testing.T, files ...string) string {
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	archive := tar.NewWriter(packer)
	for i := 0; i < len(files); i += 2 {
		header, contents := tar.Header{Name: files[i], Size: int64(len(files[i+1]))}, files[i+1]
		if target, isLink := strings.CutPrefix(contents, "-> "); isLink {
			header, contents = tar.Header{Name: files[i], Typeflag: tar.TypeSymlink, Linkname: target}, ""
		}
		must(t, archive.WriteHeader(&header))
		_, _ = io.WriteString(archive, contents)
	}
	must(t, errors.Join(archive.Close(), packer.Close()))
	return out.String()
}

const chartMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

const withDownloads = `extends: custom-cni
images: registry.test/app:1
charts: [https://files.test/web-1.tgz, "oci://registry.test/charts/db:2"]
binaries:
  - {url: https://files.test/tool, path: /usr/bin/tool}
  - {url: https://files.test/kit.tgz, member: ./bin/kit, path: /usr/bin/kit}
`

func (m *mirror) serveDownloads() {
	m.write(m.files+"/files.test/tool", "the tool")
	m.write(m.files+"/files.test/kit.tgz", tgz(m.t, "./bin/kit", "the kit", "bin/alias", "-> kit"))
	m.write(m.files+"/files.test/web-1.tgz", tgz(m.t, "web/Chart.yaml", "name: web"))
	chart, err := mutate.AppendLayers(empty.Image, static.NewLayer([]byte(tgz(m.t, "db/Chart.yaml", "name: db")), chartMediaType))
	must(m.t, err)
	m.push("charts/db:2", chart)
	m.push("app:1", imageOf(m.t, "amd64", []string{"a"}))
}

func TestDownloadsAreLockedAndCrossAnAirGap(t *testing.T) {
	m := newMirror(t)
	m.serveDownloads()
	profile := m.profile(withDownloads)
	wantError(t, CheckPins(profile), "does not pin https://files.test/tool", "charts/db:2")
	lock := m.lock(profile)
	if image, err := Describe(profile); err != nil || strings.Join(image.Charts, " ") != "db metrics-server web" {
		t.Errorf("the charts are %v, error %v", image.Charts, err)
	}
	blobs, err := m.builder().downloadPublished(t.Context(), nil, lock)
	must(t, err)
	offline := m.builder()
	m.Close()

	offline.store.Cache.Offline, offline.bundle = true, m.dir+"/bundle"
	_, err = m.imports(offline, profile)
	wantError(t, err, "https://files.test/tool", "the build is offline")
	must(t, bundle.Write(t.Context(), offline.bundle, bundle.Contents{Blobs: blobs}, new(progress.Step)))
	must(t, offline.openBundle(t.Context()))
	built, err := m.imports(offline, profile)
	must(t, err)
	got := ""
	for _, program := range built.programs {
		contents, _ := os.ReadFile(program.Source)
		got += program.Path + "=" + string(contents) + " "
	}
	chart, _ := built.additions.files.ReadFile("/usr/share/imgctl/charts/db/Chart.yaml")
	if got += string(chart); got != "/usr/bin/tool=the tool /usr/bin/kit=the kit name: db" {
		t.Errorf("baked %q", got)
	}
	wantBaked(t, built, "registry.test/app:1", imageOf(t, "amd64", []string{"a"}))
}

func TestTheLastEntryForAPathWinsOnItsArchitecture(t *testing.T) {
	m := newMirror(t)
	m.write(m.dir+"/base.yaml", "{apiVersion: imgctl/v1, kind: Profile, name: base, extends: flannel, files: {source: base.yaml, path: /a}, binaries: [{url: 'https://files.test/b', path: /b}]}")
	profile := m.profile("extends: ./base.yaml\nbinaries: [{url: 'https://files.test/arm', path: /a, arch: arm64}, {url: 'https://files.test/arm', path: /b, arch: arm64}]")
	for arch, want := range map[string]string{"amd64": "[{https://files.test/b   /b }]", "arm64": "[{https://files.test/arm   /a arm64} {https://files.test/arm   /b arm64}]"} {
		book, lock, err := lockedRecipes(forArch(profile, arch))
		must(t, err)
		if got := fmt.Sprint(locking.WantedDownloads(book, profile, lock).Binaries); got != want || len(profile.Files) != 1 {
			t.Errorf("%s has %s and the files %v", arch, got, profile.Files)
		}
	}
}

func wantNoDownload(t *testing.T, b *Builder, contents string) {
	t.Helper()
	entries, err := b.store.Cache.Entries()
	must(t, err)
	for _, entry := range entries {
		if entry.Key == digest.FromString(contents).Encoded() || strings.Contains(entry.Key, ".") {
			t.Errorf("the cache keeps %+v", entry)
		}
	}
}

func TestFaultyDownloadsAreRefusedWithNothingKept(t *testing.T) {
	m := newMirror(t)
	m.serveDownloads()
	profile := m.profile(withDownloads)
	lock := m.lock(profile)
	layers, err := imageOf(t, "amd64", []string{"a"}).Layers()
	must(t, err)
	sound := m.Config.Handler
	for path, sum := range map[string]string{
		"/tool": lock.Downloads["https://files.test/tool"].SHA256, digestOf(t, layers[0]): digest.Digest(digestOf(t, layers[0])).Encoded(),
	} {
		for name, spoil := range map[string]func(w io.Writer, whole []byte){
			"truncated": func(w io.Writer, whole []byte) { _, _ = w.Write(whole[:3]) },
			"altered":   func(w io.Writer, whole []byte) { _, _ = w.Write(append([]byte{^whole[0]}, whole[1:]...)) },
			"endless": func(w io.Writer, whole []byte) {
				for _, err := w.Write(whole); err == nil; _, err = w.Write(whole) {
					continue
				}
			},
		} {
			faulty := &mirror{t: t, dir: m.dir, Server: httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !strings.HasSuffix(r.URL.Path, path) {
					sound.ServeHTTP(w, r)
					return
				}
				whole := httptest.NewRecorder()
				sound.ServeHTTP(whole, r)
				spoil(w, whole.Body.Bytes())
			}))}
			b := faulty.builder()
			_, err := faulty.imports(b, profile)
			faulty.Close()
			if _, kept := b.store.Cache.Lookup(cache.BlobKind, sum); err == nil || kept || !regexp.MustCompile("mismatch|verifying").MatchString(err.Error()) {
				t.Errorf("%s %s: kept %t, error %v", name, path, kept, err)
			}
			wantNoDownload(t, b, "")
		}
	}
}

func TestArchivesThatLeaveTheirRootAreRefusedWithNothingKept(t *testing.T) {
	m := newMirror(t)
	const binary, chart = "binaries: {url: https://files.test/a.tgz, member: kit, path: /usr/bin/kit}", "charts: https://files.test/a.tgz"
	for _, c := range []struct{ setting, archive, want string }{
		{binary, tgz(t, "kit", "x", "../kit", "x"), "leaves the archive's root"},
		{binary, tgz(t, "kit", "x", "out", "-> /etc"), "leaves the archive's root"},
		{binary, tgz(t, "other", "x", "kit", "-> other"), "no regular file"},
		{binary, strings.TrimRight(tgz(t, "kit", "x"), "\x00"), "unexpected EOF"},
		{chart, tgz(t, "../Chart.yaml", "name: a"), "not a file in the chart's folder"},
		{chart, tgz(t, "a/Chart.yaml", "name: a", "a/out", "-> ../.."), "not a file in the chart's folder"},
		{strings.Replace(binary, "member: kit", "sha256: "+strings.Repeat("A", 64), 1), "x", "digest mismatch"},
	} {
		m.write(m.files+"/files.test/a.tgz", c.archive)
		b := m.builder()
		_, err := b.Lock(t.Context(), m.profile("extends: custom-cni\n"+c.setting), false)
		wantError(t, err, c.want)
		wantNoDownload(t, b, c.archive)
	}
	image := imageOf(t, "amd64", []string{"a", "b/../../c"})
	m.push("app:1", image)
	profile, b := m.profile("extends: custom-cni\nimages: registry.test/app:1"), m.builder()
	m.lock(profile)
	_, err := m.imports(b, profile)
	wantError(t, err, "layer 1", "leaves the archive's root")
	if entries, _ := b.store.Cache.Entries(); len(entries) != 2 {
		t.Errorf("beyond the manifest and the config, the cache keeps some of %v", entries)
	}
}
