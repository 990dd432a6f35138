//go:build e2e

package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func BenchmarkRebuildWithNothingChanged(b *testing.B) {
	shippedImage(b)
	for b.Loop() {
		must(b, command(b, "build", "--profile", profileName, "-o", workDir).Run())
	}
}

func BenchmarkImageFromCachedParts(b *testing.B) {
	shippedImage(b)
	benchmarkBuild(b, func() []string { return nil })
}

// This downloads, unpacks, links and compresses everything. Go's own cache still saves the compiling.
func BenchmarkImageFromAnEmptyCache(b *testing.B) {
	benchmarkBuild(b, func() []string { return []string{"IMGCTL_CACHE=" + b.TempDir()} })
}

// benchmarkBuild also reports the most memory that imgctl itself held, without the programs it ran.
func benchmarkBuild(b *testing.B, env func() []string) {
	var peakKiB int64
	for b.Loop() {
		build := command(b, "build", "--profile", profileName, "--format", "raw,qcow2", "-o", b.TempDir())
		build.Env = append(os.Environ(), env()...)
		must(b, build.Start())
		// The line goes once the process has ended.
		for running := true; running; time.Sleep(20 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", build.Process.Pid))
			var highWater string
			if _, highWater, running = strings.Cut(string(status), "VmHWM:"); running {
				var kib int64
				_, err := fmt.Sscan(highWater, &kib)
				must(b, err)
				peakKiB = max(peakKiB, kib)
			}
		}
		must(b, build.Wait())
	}
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
}
