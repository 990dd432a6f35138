//go:build e2e

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"

	"github.com/imgctl/imgctl/internal/disk"
)

// tenfold reports how the cost grows from a usual count to ten times that.
func tenfold(b *testing.B, usual int, costOf func(count int) cost) {
	// What only a first run pays would flatter the ratio.
	costOf(1)
	small, large := costOf(usual), costOf(10*usual)
	reportAgainst(b, "tenfold", large.wall, small.wall)
	b.ReportMetric(large.peakMiB, "peak-MiB")
	b.ReportMetric(large.largestMiB, "largest-process-MiB")
}

// The images are new to the cache, and do not compress.
func BenchmarkTenTimesTheImages(b *testing.B) {
	const crowded labImage = "crowded"
	const layers, layerSize = 3, 10 * disk.MiB
	shippedImage(b)
	cache := cacheWithout(b)
	tenfold(b, 8, func(count int) cost {
		dir := b.TempDir()
		images, err := layout.Write(dir, empty.Index)
		must(b, err)
		for i := range count {
			image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}})
			must(b, err)
			for range layers {
				layer, err := random.Layer(layerSize, "application/vnd.docker.image.rootfs.diff.tar.gzip")
				must(b, err)
				image, err = mutate.AppendLayers(image, layer)
				must(b, err)
			}
			must(b, images.AppendImage(image, layout.WithAnnotations(map[string]string{"io.containerd.image.name": fmt.Sprintf("registry.test/app%d:1", i)})))
		}
		crowded.describe(b, profileName, "images: "+dir+"\n")
		imgctl(b, "lock", "--profile", crowded.profile())
		build := command(b, "build", "--profile", crowded.profile(), "-o", b.TempDir())
		build.Env = append(os.Environ(), cache)
		return measure(b, build)
	})
}

func BenchmarkTenTimesTheNodes(b *testing.B) {
	tenfold(b, 200, func(count int) cost {
		path := filepath.Join(newCluster(b), "cluster.yaml")
		start, err := os.ReadFile(path)
		must(b, err)
		var nodes strings.Builder
		nodes.WriteString("\ncontrolPlane: {peers: 192.0.2.21}\nnetwork: {podCIDRs: 10.128.0.0/12}\nnodes:\n")
		for i := range count {
			fmt.Fprintf(&nodes, "  - {name: w%d, role: worker, macs: '52:54:00:08:%02x:%02x', labels: {slot: s%[1]d}}\n", i, i>>8, i&255)
		}
		must(b, os.WriteFile(path, append(start, nodes.String()...), 0o644))
		return measure(b, command(b, "ignition", "-f", path, "--node", "w0"))
	})
}
