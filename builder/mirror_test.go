package builder

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/imgctl/imgctl/builder/internal/erofs"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/profiles"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// mirror is a registry and a file server on loopback, which stand in for all of upstream.
type mirror struct {
	*httptest.Server
	t *testing.T
	// dir holds the profile, and files what is served below /files.
	dir, files string
}

func newMirror(t *testing.T) *mirror {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("IMGCTL_SNAPSHOT", "off")
	m := &mirror{t: t, dir: t.TempDir(), files: t.TempDir()}
	mux := http.NewServeMux()
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.Handle("/files/", http.StripPrefix("/files", http.FileServer(http.Dir(m.files))))
	m.Server = httptest.NewServer(mux)
	t.Cleanup(m.Close)
	return m
}

// builder returns one with an empty cache.
func (m *mirror) builder() *Builder {
	b, err := New(Options{CacheDir: m.t.TempDir(), Mirror: m.URL, ManifestMirror: m.URL + "/files", RegistryMirrors: []string{m.URL + "/proxy"}, DownloadMirrors: []string{m.URL + "/files"}})
	must(m.t, err)
	return b
}

func (m *mirror) write(path, text string) {
	must(m.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)))
}

// push serves an image, or an index, by its name without the registry.
func (m *mirror) push(ref string, image remote.Taggable) {
	tag, err := name.NewTag(m.Listener.Addr().String() + "/proxy/" + ref)
	must(m.t, err)
	must(m.t, remote.Push(tag, image))
}

func (m *mirror) profile(text string) *profiles.Profile {
	m.write(m.dir+"/p.yaml", "apiVersion: imgctl/v1\nkind: Profile\nname: p\n"+text)
	profile, err := profiles.Load(m.dir + "/p.yaml")
	must(m.t, err)
	return profile
}

func (m *mirror) lock(profile *profiles.Profile) *profiles.Lock {
	m.t.Helper()
	lock, err := m.builder().Lock(m.t.Context(), profile, false)
	must(m.t, err)
	m.write(profile.LockPath(), string(lock.Marshal()))
	return lock
}

// imports runs a build's import stage with a mkfs.erofs that only copies its input.
func (m *mirror) imports(b *Builder, profile *profiles.Profile) (*assembly, error) {
	tools := m.t.TempDir()
	m.write(tools+"/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "#!/bin/sh\nfor last; do :; done\n/bin/cat >\"$last\"\n")
	return m.importWith(b, profile, hosttool.Root{Dir: tools})
}

func (m *mirror) importWith(b *Builder, profile *profiles.Profile, tools hosttool.Root) (*assembly, error) {
	a := &assembly{Builder: b, profile: profile, maker: erofs.Maker{Tools: tools}}
	var err error
	a.book, a.lock, err = lockedRecipes(profile)
	must(m.t, err)
	a.additions, err = readAdditions(a.book, profile, a.lock)
	must(m.t, err)
	return a, a.importAdditions(m.t.Context())
}

var fileTime = time.Date(2020, time.February, 2, 0, 0, 0, 0, time.UTC)

// imageOf makes an image with a layer for each list of empty files and folders.
func imageOf(t *testing.T, arch string, layers ...[]string) v1.Image {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch})
	must(t, err)
	for _, files := range layers {
		var data bytes.Buffer
		archive := tar.NewWriter(&data)
		for _, file := range files {
			must(t, archive.WriteHeader(&tar.Header{Name: file, Mode: 0o755, ModTime: fileTime}))
		}
		must(t, archive.Close())
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data.Bytes())), nil })
		must(t, err)
		image, err = mutate.AppendLayers(image, layer)
		must(t, err)
	}
	return image
}

// withARM returns an index that lists an image for arm64 before the given one.
func withARM(t *testing.T, image v1.Image) v1.ImageIndex {
	on := func(arch string) v1.Descriptor {
		return v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}
	}
	return mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: imageOf(t, "arm64", []string{"arm"}), Descriptor: on("arm64")}, mutate.IndexAddendum{Add: image, Descriptor: on("amd64")})
}

func digestOf(t *testing.T, image interface{ Digest() (v1.Hash, error) }) string {
	sum, err := image.Digest()
	must(t, err)
	return sum.String()
}
