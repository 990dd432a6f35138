//go:build e2e

package test

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
)

func BenchmarkRebuildWithNothingChanged(b *testing.B) {
	shippedImage(b)
	for b.Loop() {
		must(b, command(b, "build", "--profile", profileName, "-o", workDir).Run())
	}
}

// cacheWithout returns the setting for a cache that has all of the usual one's entries, but for some kinds.
func cacheWithout(b *testing.B, kinds ...string) string {
	home, err := os.UserCacheDir()
	must(b, err)
	usual := cmp.Or(os.Getenv("IMGCTL_CACHE"), filepath.Join(home, "imgctl"))
	dir, err := os.MkdirTemp(filepath.Dir(usual), "imgctl-bench") //nolint:usetesting // Hard links need it on the cache's filesystem.
	must(b, err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	disktest.Run(b, "cp", "--archive", "--link", usual+"/.", dir)
	for _, kind := range kinds {
		found, _ := filepath.Glob(filepath.Join(dir, kind+"*"))
		if len(found) != 1 {
			b.Fatalf("the cache's folders for %s are %q", kind, found)
		}
		must(b, os.RemoveAll(found[0]))
	}
	return "IMGCTL_CACHE=" + dir
}

// BenchmarkAgainstMkosi times the default format, and also raw, which is mkosi's. Both tools write checksums.
func BenchmarkAgainstMkosi(b *testing.B) {
	const changed labImage = "bench"
	const addedPackage = "strace"
	baseline := newMkosi(b, shippedImage(b))
	build := func(b *testing.B, profile, format, cache string) cost {
		cmd := command(b, "build", "--profile", profile, "--format", format, "-o", b.TempDir())
		cmd.Env = append(os.Environ(), cache)
		return measure(b, cmd)
	}
	// Each build has a cache of its own, where it finds nothing of another's.
	compare := func(b *testing.B, theirs cost, profile string, isRebuild bool) {
		for _, format := range []string{"qcow2", "raw"} {
			cache := cacheWithout(b, "roots", "initrds", "depmod", "diffids", "grub")
			if isRebuild {
				build(b, profileName, format, cache)
			}
			ours := build(b, profile, format, cache)
			reportAgainst(b, format, ours.wall, theirs.wall)
			b.ReportMetric(ours.peakMiB, format+"-peak-MiB")
		}
	}

	// Both have the programs compiled and the layers compressed. imgctl keeps packages unpacked, and mkosi does not.
	whole := baseline.build(b)
	b.Run("first image", func(b *testing.B) { compare(b, whole, profileName, false) })
	b.Run("first image from debs", func(b *testing.B) {
		cache := cacheWithout(b, "packages", "roots", "initrds", "depmod", "diffids", "grub")
		reportAgainst(b, "qcow2", build(b, profileName, "qcow2", cache).wall, whole.wall)
	})

	baseline.build(b, "--incremental=yes")
	b.Run("file", func(b *testing.B) {
		changed.write(b, "motd", rand.Text())
		changed.describe(b, profileName, "files: {source: motd, path: /etc/motd}\n")
		imgctl(b, "lock", "--profile", changed.profile())
		baseline.addFile(b, "etc/motd")
		compare(b, baseline.build(b, "--incremental=yes"), changed.profile(), true)
	})
	b.Run("package", func(b *testing.B) {
		changed.describe(b, profileName, "packages: "+addedPackage+"\n")
		b.ReportMetric(measure(b, command(b, "lock", "--profile", changed.profile())).wall.Seconds(), "lock-s")
		// Both download it first.
		imgctl(b, "build", "--profile", changed.profile(), "-o", b.TempDir())
		baseline.build(b, "--incremental=yes", "--volatile-package="+addedPackage)
		// A package that is given in any other way costs mkosi its incremental cache.
		compare(b, baseline.build(b, "--incremental=yes", "--volatile-package="+addedPackage), changed.profile(), true)
	})
}
