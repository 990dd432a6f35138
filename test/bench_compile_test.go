//go:build e2e

package test

import (
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/profiles"
)

type component struct {
	Module, Main       string
	Programs, StandIns map[string]string
	Tags               []string
	CGO                bool
}

// mains returns the packages that upstream builds its programs from. For CoreDNS it is ours, since
// the lock lacks the modules of the plugins that we leave out.
func (c component) mains() (packages []string) {
	switch c.Main {
	case "kubernetes":
		for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubeadm", "kubectl", "kubelet"} {
			packages = append(packages, path.Join(c.Module, "cmd", name))
		}
	case "":
		for _, dir := range c.Programs {
			packages = append(packages, path.Join(c.Module, dir))
		}
	default:
		packages = []string{"."}
	}
	return packages
}

// workspace returns a folder with the component's module files.
func (c component) workspace(b *testing.B, pin profiles.Component) string {
	files, goMod := fstest.MapFS{}, slices.Clone(pin.GoMod)
	addMain := func(dir, program string) {
		source, err := images.Files.ReadFile(path.Join("_programs", program, "main.go"))
		must(b, err)
		files[path.Join(dir, "main.go")] = &fstest.MapFile{Data: source}
	}
	if c.Main != "" {
		addMain(".", c.Main)
	}
	for module, dir := range c.StandIns {
		addMain(dir, dir)
		files[dir+"/go.mod"] = &fstest.MapFile{Data: []byte("module " + module + "\ngo 1.21\n")}
		goMod = append(goMod, "replace "+module+" => ./"+dir)
	}
	files["go.mod"] = &fstest.MapFile{Data: []byte(strings.Join(goMod, "\n") + "\n")}
	files["go.sum"] = &fstest.MapFile{Data: []byte(strings.Join(pin.GoSum, "\n") + "\n")}
	dir := b.TempDir()
	must(b, os.CopyFS(dir, files))
	return dir
}

// plainBuilds runs `go build` for each program in turn, with one build cache that starts empty.
func plainBuilds(b *testing.B, lock *profiles.Lock) (cpu time.Duration) {
	type sources struct{ Components map[string]component }
	components := map[string]component{}
	for _, name := range []string{"components.yaml", "parts/cilium.yaml", "parts/metrics-server.yaml"} {
		maps.Copy(components, recipe[sources](b, name).Components)
	}
	env := append(os.Environ(), "GOCACHE="+b.TempDir(), "GOTOOLCHAIN="+lock.Go.Version, "GOFLAGS=-mod=readonly", "CGO_ENABLED=0")
	for name, c := range components {
		dir := c.workspace(b, lock.Components[name])
		for _, main := range c.mains() {
			build := exec.CommandContext(b.Context(), "go", "build", "-tags="+strings.Join(c.Tags, ","), "-o", "program", main)
			if build.Dir, build.Env = dir, env; c.CGO {
				build.Env = append(slices.Clip(env), "CGO_ENABLED=1")
			}
			took := measure(b, build).cpu
			b.Logf("%s %s: %.0f s", name, main, took.Seconds())
			cpu += took
		}
	}
	return cpu
}

// Only Go's modules are cached. imgctl's time is that of the whole image.
func BenchmarkFirstBuildFromSource(b *testing.B) {
	if _, err := os.Stat("/usr/include/blkid/blkid.h"); err != nil {
		b.Skip("the baseline's Ignition needs gcc and libblkid-dev")
	}
	shippedImage(b)
	build := command(b, "build", "--profile", profileName, "-o", b.TempDir())
	build.Env = append(os.Environ(), "IMGCTL_CACHE="+b.TempDir(), "GOCACHE="+b.TempDir())
	ours := measure(b, build)
	b.Log(ours.log)
	reportAgainst(b, "cpu", ours.cpu, plainBuilds(b, shippedLock(b, profileName)))
	b.ReportMetric(ours.wall.Seconds(), "wall-s")
	b.ReportMetric(ours.peakMiB, "peak-MiB")
}
