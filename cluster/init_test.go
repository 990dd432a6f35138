package cluster

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/imgctl/imgctl/profiles"
)

// baseProfile writes a profile with a lock of its own, and returns its path.
func baseProfile(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	lock := profiles.Lock{APIVersion: profiles.APIVersion, Kind: profiles.LockKind, Arch: "amd64", Go: profiles.Toolchain{Version: "go1.26.1"}}
	write(t, dir+"/base.lock", string(lock.Marshal()))
	return write(t, dir+"/base.yaml", "apiVersion: imgctl/v1\nkind: Profile\nname: base\nextends: cilium-kpr\npackages: [jq]\n")
}

// initialised returns the cluster file of a new cluster.
func initialised(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	if err := Init(dir, name, baseProfile(t)); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, FileName)
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestInitWritesAWorkingCluster(t *testing.T) {
	base := baseProfile(t)
	t.Chdir(filepath.Dir(base))
	// Names that YAML would take for something else must survive.
	for _, name := range []string{"prod", "null", "010"} {
		dir := filepath.Join("sites", name)
		if err := Init(dir, name, "base.yaml"); err != nil {
			t.Fatal(err)
		}
		c, err := Load(filepath.Join(dir, FileName))
		if err != nil {
			t.Fatal(err)
		}
		if c.Name != name || c.Profile.Name != name || len(c.Profile.Packages) != 1 {
			t.Errorf("got %+v with %+v", c, c.Profile)
		}
		if !strings.Contains(contents(t, c.Profile.Path), "extends: ../../base.yaml\n") {
			t.Errorf("got %s", contents(t, c.Profile.Path))
		}
		if contents(t, c.Profile.LockPath()) != contents(t, "base.lock") {
			t.Error("the lock is not the extended profile's")
		}
	}
}

func TestInitHintsWorkOnceUncommented(t *testing.T) {
	file := initialised(t, "prod")
	dir := filepath.Dir(file)
	write(t, dir+"/motd", "")
	for _, path := range []string{file, filepath.Join(dir, profileFile)} {
		_, body, _ := strings.Cut(contents(t, path), "\napiVersion")
		write(t, path, regexp.MustCompile(`(?m)^# `).ReplaceAllString("apiVersion"+body, ""))
	}
	if c, err := Load(file); err != nil || c.common.ControlPlane.Endpoint == "" || len(c.Profile.Files) != 1 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestSecretsArePrivateAndIgnored(t *testing.T) {
	dir := filepath.Join(filepath.Dir(initialised(t, "prod")), secretsDir)
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode() != 0o600 && info.Mode() != fs.ModeDir|0o700 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if ignore := contents(t, dir+"/.gitignore"); err != nil || ignore != "*\n" {
		t.Errorf("got %q, %v", ignore, err)
	}
}

func TestInitNeverOverwrites(t *testing.T) {
	for _, name := range []string{FileName, profileFile, lockFile, schemaFile, secretsDir} {
		dir := t.TempDir()
		path := write(t, filepath.Join(dir, name), "mine")
		wantInvalid(t, Init(dir, "prod", baseProfile(t)), "never overwrites", path)
		if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 || contents(t, path) != "mine" {
			t.Errorf("with %s: left %v, %v", name, entries, err)
		}
	}
}

func TestFailureLeavesNothing(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "a", "b")
	wantInvalid(t, Init(dir, "Prod", baseProfile(t)), "lower-case")
	wantInvalid(t, Init(dir, "prod", "absent"), "no shipped profile")
	err := create(dir, func() ([]newFile, error) {
		files, err := newSecrets("prod")
		return append(files, newFile{name: "no/such/folder", mode: 0o644}), err
	})
	if entries, _ := os.ReadDir(root); err == nil || len(entries) != 0 {
		t.Errorf("got %v, and left %v", err, entries)
	}
}

func TestOneOfSeveralInitsWins(t *testing.T) {
	dir, base := t.TempDir(), baseProfile(t)
	var wins atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if Init(dir, "prod", base) == nil {
				wins.Add(1)
			}
		})
	}
	group.Wait()
	if _, err := ignitionOf(filepath.Join(dir, FileName)); err != nil || wins.Load() != 1 {
		t.Errorf("%d won; %v", wins.Load(), err)
	}
}
