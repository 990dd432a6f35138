//go:build e2e

package test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	module "github.com/imgctl/imgctl"
	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

func updateOf(b *testing.B, profile *profiles.Profile, source fs.FS) delta.Image {
	dir := b.TempDir()
	maker, err := builder.New(builder.Options{})
	must(b, err)
	manifest, err := maker.Build(b.Context(), builder.Request{Profile: profile, Formats: []string{imagemeta.FormatUpdate}, Dir: dir, Source: source})
	must(b, err)
	data, err := os.ReadFile(built{manifest, dir}.path(imagemeta.FormatUpdate))
	must(b, err)
	image, err := delta.OpenUpdate(bytes.NewReader(data))
	must(b, err)
	return image
}

// compressedSize is that of some of an image's files in a filesystem of their own, compressed as the root is.
func compressedSize(b *testing.B, image delta.Image, paths ...string) (size int64) {
	root, err := io.ReadAll(io.NewSectionReader(image.Root, 0, image.RootSize))
	must(b, err)
	file := disktest.WriteFile(b, "root", root)
	for _, path := range paths {
		dir := b.TempDir()
		fsckEROFS(b, "--extract="+dir+"/all", "--no-preserve-owner", file)
		must(b, os.Mkdir(dir+"/one", 0o755))
		must(b, os.Rename(filepath.Join(dir, "all", path), dir+"/one/file"))
		erofsTool(b, "mkfs.erofs", "--quiet", "-zzstd,level=9", "-C1044480", "--max-extent-bytes=1032192", dir+"/fs", dir+"/one")
		info, err := os.Stat(dir + "/fs")
		must(b, err)
		size += info.Size()
	}
	return size
}

// BenchmarkUpdateSize reports what a node is sent, beside the compressed size of what has changed.
func BenchmarkUpdateSize(b *testing.B) {
	profile, err := profiles.Load(profileName)
	must(b, err)
	running := updateOf(b, profile, module.FirstbootdSource)
	has, err := delta.TakeInventory(b.Context(), delta.Base{UKI: running.UKI, Root: running.Root}, bytes.NewReader(nil))
	must(b, err)
	report := func(b *testing.B, next delta.Image, changed ...string) {
		var stream bytes.Buffer
		for b.Loop() {
			stream.Reset()
			_, err := delta.Write(&stream, next, has)
			must(b, err)
		}
		baseline := compressedSize(b, next, changed...)
		b.ReportMetric(float64(stream.Len())/float64(disk.MiB), "sent-MiB")
		b.ReportMetric(float64(baseline)/float64(disk.MiB), "changed-MiB")
		b.ReportMetric(float64(stream.Len())/float64(baseline), "x-baseline")
	}

	b.Run("firstbootd", func(b *testing.B) {
		dir := b.TempDir()
		must(b, os.CopyFS(dir, module.FirstbootdSource))
		must(b, os.WriteFile(dir+"/cmd/firstbootd/next.go", []byte("package main\n\nfunc init() { println() }\n"), 0o644))
		// The initrd has it too.
		report(b, updateOf(b, profile, os.DirFS(dir)), "/usr/bin/firstbootd", "/usr/bin/firstbootd")
	})
	b.Run("program", func(b *testing.B) {
		next := *profile
		next.Files = []profiles.File{{Source: filepath.Join(workDir, "imgctl"), Path: "/usr/bin/helm", Mode: 0o755}}
		report(b, updateOf(b, &next, module.FirstbootdSource), "/usr/bin/helm")
	})
}
