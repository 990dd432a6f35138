//go:build e2e

package test

import (
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/profiles"
)

type component struct {
	Module, Main string
	Programs     map[string]string
	Tags         []string
	CGO          bool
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

// plainBuilds runs `go build` for each program in turn, with one build cache that starts empty.
func plainBuilds(b *testing.B, lock *profiles.Lock) (cpu time.Duration) {
	type sources struct{ Components map[string]component }
	components := map[string]component{}
	for _, name := range []string{"components.yaml", "parts/cilium.yaml", "parts/metrics-server.yaml"} {
		maps.Copy(components, recipe[sources](b, name).Components)
	}
	env := append(os.Environ(), "GOCACHE="+b.TempDir(), "GOTOOLCHAIN="+lock.Go.Version, "GOFLAGS=-mod=readonly", "CGO_ENABLED=0", "GOGC=100")
	for name, c := range components {
		// Ignition needs the lock's C libraries. Leaving it out favours the baseline.
		if c.CGO {
			continue
		}
		dir, pin := b.TempDir(), lock.Components[name]
		files := map[string][]byte{"go.mod": []byte(strings.Join(pin.GoMod, "\n") + "\n"), "go.sum": []byte(strings.Join(pin.GoSum, "\n") + "\n")}
		files["main.go"], _ = images.Files.ReadFile(path.Join("_programs", c.Main, "main.go")) // Most have none, and need none.
		for name, data := range files {
			must(b, os.WriteFile(filepath.Join(dir, name), data, 0o644))
		}
		for _, main := range c.mains() {
			build := exec.CommandContext(b.Context(), "go", "build", "-tags="+strings.Join(c.Tags, ","), "-o", "program", main)
			build.Dir, build.Env = dir, env
			cpu += measure(b, build).cpu
		}
	}
	return cpu
}

// Only Go's modules are cached. imgctl's time is that of the whole image.
func BenchmarkFirstBuildFromSource(b *testing.B) {
	shippedImage(b)
	build := command(b, "build", "--profile", profileName, "-o", b.TempDir())
	build.Env = append(os.Environ(), "IMGCTL_CACHE="+b.TempDir(), "GOCACHE="+b.TempDir())
	ours := measure(b, build)
	reportAgainst(b, "cpu", ours.cpu, plainBuilds(b, shippedLock(b, profileName)))
	b.ReportMetric(ours.wall.Seconds(), "wall-s")
	b.ReportMetric(ours.peakMiB, "peak-MiB")
}
