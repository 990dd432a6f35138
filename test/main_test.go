//go:build e2e

package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

const profileName = "cilium-kpr"

// workDir holds the imgctl under test and the shipped profile's image. It is kept between runs, so
// that only a change costs a build.
var workDir string

func TestMain(m *testing.M) {
	var err error
	if workDir, err = filepath.Abs("../out/e2e"); err == nil {
		compile := exec.Command("go", "build", "-o", filepath.Join(workDir, "imgctl"), "../cmd/imgctl")
		compile.Stderr = os.Stderr
		err = compile.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func command(t testing.TB, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), filepath.Join(workDir, "imgctl"), args...)
}

// output runs a command and returns all that it printed, which also goes to the log as it comes.
func output(t testing.TB, cmd *exec.Cmd) (string, error) {
	var all bytes.Buffer
	cmd.Stdout = io.MultiWriter(&all, t.Output())
	cmd.Stderr = cmd.Stdout
	err := cmd.Run()
	return all.String(), err
}

// imgctl runs a command that must succeed.
func imgctl(t testing.TB, args ...string) string {
	t.Helper()
	text, err := output(t, command(t, args...))
	must(t, err)
	return text
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// built is an output folder.
type built struct {
	imagemeta.Manifest
	dir string
}

func (b built) path(format string) string {
	file, _ := b.File(format)
	return filepath.Join(b.dir, file.Name)
}

func readBuilt(t testing.TB, dir string) built {
	result := built{dir: dir}
	data, err := os.ReadFile(filepath.Join(dir, imagemeta.ManifestName))
	must(t, err)
	must(t, json.Unmarshal(data, &result.Manifest))
	return result
}

func shippedImage(t testing.TB) built {
	imgctl(t, "build", "--profile", profileName, "--format", "raw,qcow2", "-o", workDir)
	return readBuilt(t, workDir)
}

func shippedLock(t testing.TB, name string) *profiles.Lock {
	profile, err := profiles.Load(name)
	must(t, err)
	lock, err := profile.ReadLock()
	must(t, err)
	return lock
}

// lockedTools returns the folder of a set of the shipped lock's programs.
func lockedTools(t testing.TB, set builder.ToolSet) string {
	profile, err := profiles.Load(profileName)
	must(t, err)
	b, err := builder.New(builder.Options{Progress: t.Output()})
	must(t, err)
	dir, err := b.Tools(t.Context(), profile, set)
	must(t, err)
	return dir
}

// newCluster runs `imgctl init` and returns its folder.
func newCluster(t testing.TB) string { return newClusterOf(t, profileName) }

func newClusterOf(t testing.TB, profile string) string {
	dir := t.TempDir()
	imgctl(t, "init", "test", "--profile", profile, "-o", dir)
	return dir
}
