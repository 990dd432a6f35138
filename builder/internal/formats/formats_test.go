package formats

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/diskimage"
	"github.com/imgctl/imgctl/builder/internal/grub"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/pxe"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testInput(t *testing.T) Input {
	spec := diskimage.Spec{
		Root:   disktest.WriteFile(t, "root.erofs", disktest.Noise(1, 3<<20)),
		Kernel: disktest.Noise(2, 300_001), Initrd: disktest.Noise(3, 200_003),
		Stub: disktest.EFIProgram(disktest.Noise(4, 512)), Loader: disktest.EFIProgram(disktest.Noise(5, 512)),
		OSRelease: []byte("ID=debian\n"), KernelRelease: "6.12.0-amd64",
		Image: imagemeta.Image{APIVersion: imagemeta.APIVersion, Kind: imagemeta.KindImage, Profile: "test", Arch: "amd64", SlotSize: 8 * disk.MiB},
	}
	content, err := diskimage.Compose(t.Context(), spec, func(int64) {})
	must(t, err)
	t.Cleanup(func() { _ = content.Close() })

	tools := hosttool.Root{Dir: t.TempDir()}
	must(t, os.MkdirAll(tools.Dir+pxe.LoaderDir, 0o755))
	for _, name := range []string{pxe.BIOSLoader, pxe.UEFILoader} {
		must(t, os.WriteFile(filepath.Join(tools.Dir, pxe.LoaderDir, name), []byte(name), 0o644))
	}
	installer, err := NewInstaller(spec, disktest.Noise(6, 400_000), []string{"quiet"}, grub.Maker{Tools: tools})
	must(t, err)
	return Input{Dir: t.TempDir(), Image: spec.Image, Content: content, Installer: installer}
}

type meter struct {
	done, total atomic.Int64
	advanced    func()
}

func (m *meter) Expect(work int64) { m.total.Add(work) }

func (m *meter) Advance(work int64) {
	if m.done.Add(work); m.advanced != nil {
		m.advanced()
	}
}

func TestWrite(t *testing.T) {
	in, work := testInput(t), new(meter)
	files, err := Write(t.Context(), in, []string{"qcow2", "raw", "raw-4k", "pxe", "vmware"}, work)
	must(t, err)
	t.Chdir(in.Dir)

	t.Run("progress ends at its total", func(t *testing.T) {
		if done, total := work.done.Load(), work.total.Load(); done != total || total == 0 {
			t.Errorf("%d of %d", done, total)
		}
	})
	t.Run("the list describes the files", func(t *testing.T) {
		var listed []string
		for _, file := range files {
			listed = append(listed, file.Part+":"+strings.TrimPrefix(file.Name, "test-amd64"))
			if info, err := os.Stat(file.Name); err != nil || info.Size() != file.Size {
				t.Errorf("%+v has another size; error %v", file, err)
			}
			// Hashing a second GiB of zeros would show nothing more.
			if file.Format != "raw" && !strings.HasPrefix(disktest.Run(t, "sha256sum", file.Name), file.SHA256) {
				t.Errorf("%+v has another digest", file)
			}
		}
		want := ":.qcow2 :.raw :.4k.raw uki:.efi kernel:.vmlinuz initrd:.initrd root:.root script:.ipxe ipxe-bios:undionly.kpxe ipxe-uefi:snponly.efi :.vmware.ova"
		if got := strings.Join(listed, " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
	t.Run("raw is sparse, and has its table in its second sector", func(t *testing.T) {
		for name, sectorSize := range map[string]int64{"test-amd64.raw": 512, "test-amd64.4k.raw": 4096} {
			var stat syscall.Stat_t
			must(t, syscall.Stat(name, &stat))
			if stat.Size != disk.ImageSize(in.Image.SlotSize) || stat.Blocks*512 > 16*disk.MiB {
				t.Errorf("%s has %d bytes in %d blocks", name, stat.Size, stat.Blocks)
			}
			if signature := disktest.Run(t, "dd", "status=none", "if="+name, "bs=8", "count=1", fmt.Sprint("skip=", sectorSize/8)); signature != "EFI PART" {
				t.Errorf("%s has %q there", name, signature)
			}
		}
	})
	t.Run("qcow2 holds the partitions of raw", func(t *testing.T) {
		layout := disk.NewLayout(in.Image.SlotSize)
		partitions := fmt.Sprintf("driver=raw,offset=%d,size=%d,", layout.BIOS.Offset, layout.A.Hash.End()-layout.BIOS.Offset)
		disktest.Run(t, "qemu-img", "check", "test-amd64.qcow2")
		disktest.Run(t, "qemu-img", "compare", "--image-opts",
			partitions+"file.driver=qcow2,file.file.filename=test-amd64.qcow2", partitions+"file.filename=test-amd64.raw")
	})
	t.Run("the UKI holds the kernel and the initrd", func(t *testing.T) {
		for section, name := range map[string]string{".linux": "test-amd64.vmlinuz", ".initrd": "test-amd64.initrd"} {
			copied := filepath.Join(t.TempDir(), "section")
			disktest.Run(t, "objcopy", "-O", "binary", "--only-section="+section, "test-amd64.efi", copied)
			disktest.Run(t, "cmp", copied, name)
		}
	})
	t.Run("only a cloud has import commands", func(t *testing.T) {
		manifest := imagemeta.Manifest{Image: in.Image, RootHash: in.Content.RootHash(), Files: files}
		if got := ImportCommands(manifest, "my images", "vmware"); !strings.Contains(got, "my images/test-amd64.vmware.ova'") {
			t.Errorf("got %s", got)
		}
		if got := ImportCommands(manifest, "out", "raw") + ImportCommands(manifest, "out", "aws"); got != "" {
			t.Errorf("got %s", got)
		}
	})
	t.Run("bytes depend on the input alone", func(t *testing.T) {
		again, err := Write(t.Context(), testInput(t), []string{"qcow2", "pxe"}, new(meter))
		must(t, err)
		for _, file := range again {
			if !slices.Contains(files, file) {
				t.Errorf("%s differs", file.Name)
			}
		}
	})
}

func TestWriteStopsWhenCancelled(t *testing.T) {
	for _, name := range []string{"raw", "pxe"} {
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := Write(ctx, testInput(t), []string{name}, &meter{advanced: cancel}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: error %v", name, err)
		}
		cancel()
	}
}
