//go:build e2e

package test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/installer"
)

func buildFormats(t testing.TB, dir string, formats ...string) *exec.Cmd {
	return command(t, "build", "--profile", profileName, "--format", strings.Join(formats, ","), "-o", dir)
}

func everyFormat(t *testing.T) built {
	dir := filepath.Join(workDir, "formats")
	text, err := output(t, buildFormats(t, dir, builder.Formats()...))
	must(t, err)
	wantText(t, text, "aws ec2 import-snapshot", "gcloud compute images create")
	return readBuilt(t, dir)
}

func (b built) pxePath(part string) string {
	file, _ := b.Part(imagemeta.FormatPXE, part)
	return filepath.Join(b.dir, file.Name)
}

// toRaw has independent programs take the disk out of its container.
func toRaw(t *testing.T, path string) string {
	dir := t.TempDir()
	raw := filepath.Join(dir, "disk.raw")
	switch extension := filepath.Ext(path); extension {
	case ".raw":
		return path
	case ".gz":
		disktest.Run(t, "tar", "-xzf", path, "-C", dir)
	case ".zst":
		disktest.Run(t, "zstd", "--decompress", "--sparse", path, "-o", raw)
	case ".ova":
		disktest.Run(t, "tar", "-xf", path, "-C", dir)
		disks, _ := filepath.Glob(dir + "/*.vmdk")
		if len(disks) != 1 {
			t.Fatalf("%s holds the disks %v", path, disks)
		}
		return toRaw(t, disks[0])
	case ".vhd":
		disktest.Run(t, "qemu-img", "convert", "-f", "vpc", "-O", "raw", path, raw)
	default:
		disktest.Run(t, "qemu-img", "check", "-f", extension[1:], path)
		disktest.Run(t, "qemu-img", "convert", "-f", extension[1:], "-O", "raw", path, raw)
	}
	return raw
}

func TestFormatsHoldTheRawPartitions(t *testing.T) {
	image := everyFormat(t)
	layout := disk.NewLayout(image.Image.SlotSize)
	for _, format := range builder.Formats() {
		if imagemeta.HasInstaller(format) || format == "raw" || format == imagemeta.FormatUpdate {
			continue
		}
		t.Run(format, func(t *testing.T) {
			raw, from := toRaw(t, image.path(format)), layout.BIOS.Offset
			if format == "raw-4k" {
				// Its boot partitions are made for other sectors, and sgdisk takes a file's for 512 bytes.
				from = layout.A.Root.Offset
				wantText(t, disktest.Run(t, "fdisk", "--sector-size=4096", "--list", raw), "Disklabel type: gpt", "EFI System")
			} else {
				wantText(t, disktest.Run(t, "sgdisk", "--verify", raw), "No problems found")
			}
			partitions := fmt.Sprintf("driver=raw,offset=%d,size=%d,file.filename=", from, layout.A.Hash.End()-from)
			disktest.Run(t, "qemu-img", "compare", "--image-opts", partitions+raw, partitions+image.path("raw"))
		})
	}
}

func TestFormatsUpdateIsTheRootFileAndADigest(t *testing.T) {
	image := everyFormat(t)
	root, _ := image.Part(imagemeta.FormatPXE, imagemeta.PartRoot)
	if update, _ := image.File(imagemeta.FormatUpdate); update.Size != root.Size+sha256.Size {
		t.Errorf("the update has %d bytes, and the root file %d", update.Size, root.Size)
	}
	disktest.Run(t, "cmp", fmt.Sprint("--bytes=", root.Size), image.path(imagemeta.FormatUpdate), image.pxePath(imagemeta.PartRoot))
}

func TestFormatsISOHoldsTheNetworkBootFiles(t *testing.T) {
	image, dir := everyFormat(t), t.TempDir()
	iso := image.path(imagemeta.FormatISO)
	wantText(t, disktest.Run(t, "blkid", "-p", iso), installer.Pin{RootHash: image.RootHash}.Label(), `TYPE="iso9660"`)
	wantText(t, disktest.Run(t, "sgdisk", "--print", iso), "EF00")
	wantText(t, disktest.Run(t, "xorriso", "-indev", iso, "-report_el_torito", "plain"), "BIOS  y", "UEFI  y")
	disktest.Run(t, "xorriso", "-osirrox", "on", "-indev", iso, "-extract", installer.RootOnISO, dir+"/root", "-extract", "/efi.img", dir+"/esp")
	disktest.Run(t, "fsck.vfat", "-n", dir+"/esp")
	disktest.Run(t, "mcopy", "-i", dir+"/esp", "::/EFI/BOOT/BOOTX64.EFI", dir+"/uki")
	disktest.Run(t, "cmp", dir+"/root", image.pxePath(imagemeta.PartRoot))
	disktest.Run(t, "cmp", dir+"/uki", image.pxePath(imagemeta.PartUKI))
	if file, _ := image.Part(imagemeta.FormatPXE, imagemeta.PartUKI); file.Size > 130e6 {
		t.Errorf("the installer has %d bytes, and may have 130 MB", file.Size)
	}
}

func TestFormatsAreReproducibleAndCanBeAddedLater(t *testing.T) {
	want, err := os.ReadFile(filepath.Join(everyFormat(t).dir, imagemeta.ChecksumsName))
	must(t, err)
	dir := filepath.Join(t.TempDir(), "another user's folder")
	build := func(formats ...string) os.FileInfo {
		cmd := buildFormats(t, dir, formats...)
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `umask 077 && exec "$@"`, "sh"}, cmd.Args...)
		cmd.Env = append(os.Environ(), "TZ=Asia/Kathmandu", "SOURCE_DATE_EPOCH=1", "GOMAXPROCS=3")
		_, err := output(t, cmd)
		must(t, err)
		iso, err := os.Stat(readBuilt(t, dir).path(imagemeta.FormatISO))
		must(t, err)
		return iso
	}
	if first, second := build(imagemeta.FormatISO), build(builder.Formats()...); !os.SameFile(first, second) {
		t.Error("adding formats rewrote the ISO")
	}
	t.Chdir(dir)
	if got, _ := os.ReadFile(imagemeta.ChecksumsName); string(got) != string(want) {
		t.Errorf("sums:\n%s\nwant:\n%s", got, want)
	}
	disktest.Run(t, "sha256sum", "--check", "--strict", imagemeta.ChecksumsName)
}

// Each adds one format to a folder that is up to date.
func BenchmarkFurtherFormat(b *testing.B) {
	dir := b.TempDir()
	must(b, buildFormats(b, dir, builder.DefaultFormat).Run())
	for _, format := range builder.Formats()[1:] {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				must(b, buildFormats(b, dir, builder.DefaultFormat, format).Run())
				must(b, os.Remove(readBuilt(b, dir).path(format)))
			}
		})
	}
}
