package diskimage

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/imgctl/imgctl/builder/internal/grub"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/qcow2"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
)

const (
	testRootSize = 3 << 20
	testSlotSize = 8 << 20
)

func testSpec(t *testing.T) Spec {
	t.Helper()
	return Spec{
		Root:          disktest.WriteFile(t, "root.erofs", disktest.Noise(1, testRootSize)),
		Kernel:        disktest.Noise(2, 300_001),
		Initrd:        disktest.Noise(3, 200_003),
		Stub:          disktest.EFIProgram(disktest.Noise(4, 512)),
		Loader:        disktest.EFIProgram(disktest.Noise(5, 512)),
		BIOS:          grub.Disk{BootSector: disktest.Noise(6, bootdisk.BootCodeSize), Core: disktest.Noise(7, 30_000)},
		OSRelease:     []byte("ID=debian\n"),
		KernelRelease: "6.12.0-amd64",
		KernelArgs:    []string{"console=ttyS0,115200", "quiet"},
		Image: imagemeta.Image{
			APIVersion: imagemeta.APIVersion, Kind: imagemeta.KindImage, Profile: "test", Arch: "amd64", Origin: "source",
			SlotSize: testSlotSize,
			Versions: map[string]string{"kubernetes": "v1.36.3", "cilium": "v1.20.5"},
		},
	}
}

func compose(t *testing.T, spec Spec) *Content {
	t.Helper()
	c, err := Compose(t.Context(), spec, func(int64) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// newFile returns the path of a file that fill has written.
func newFile(t *testing.T, name string, fill func(*os.File) error) string {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), name))
	if err == nil {
		err = errors.Join(fill(f), f.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return f.Name()
}

func writeRaw(t *testing.T, c *Content, sectorSize int) string {
	t.Helper()
	return newFile(t, "disk.raw", func(f *os.File) error {
		src, err := c.Disk(disk.ImageSize(testSlotSize), sectorSize)
		if err != nil {
			return err
		}
		return errors.Join(f.Truncate(src.Size()), sparse.Copy(t.Context(), io.Discard, f, src))
	})
}

func writeQcow2(t *testing.T, c *Content) string {
	t.Helper()
	return newFile(t, "disk.qcow2", func(f *os.File) error {
		src, err := c.Disk(disk.DefaultSize(testSlotSize), 512)
		if err != nil {
			return err
		}
		return qcow2.Write(t.Context(), f, src)
	})
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func isInvalidInput(err error) bool {
	return invalid.Is(err)
}

func TestBytesDependOnTheSpecAlone(t *testing.T) {
	first := compose(t, testSpec(t))
	want := readFile(t, writeQcow2(t, first))
	// Two builds within one second would hide a look at the clock.
	synctest.Test(t, func(t *testing.T) {
		if second := compose(t, testSpec(t)); second.Pin() != first.Pin() || !bytes.Equal(readFile(t, writeQcow2(t, second)), want) {
			t.Error("two builds differ")
		}
	})
}

func TestAnInstallGivesTheRawImage(t *testing.T) {
	c := compose(t, testSpec(t))
	for _, sectorSize := range []int{512, 4096} {
		installed := newFile(t, "installed", func(f *os.File) error {
			target := bootdisk.Target{Device: f, Size: disk.ImageSize(testSlotSize), SectorSize: sectorSize}
			rootFile, size := c.RootFile()
			return errors.Join(f.Truncate(target.Size), bootdisk.Install(t.Context(), target, io.LimitReader(rootFile, size), c.Pin(), bootdisk.Options{}))
		})
		wantAll(t, disktest.Run(t, "qemu-img", "compare", "-f", "raw", "-F", "raw", installed, writeRaw(t, c, sectorSize)), "identical")
	}
}

func TestRootHashCoversWhatIsOutsideTheRoot(t *testing.T) {
	seen := map[string]string{}
	for name, change := range map[string]func(*Spec){
		"nothing":     func(*Spec) {},
		"initrd":      func(s *Spec) { s.Initrd[0]++ },
		"argument":    func(s *Spec) { s.KernelArgs = nil },
		"boot sector": func(s *Spec) { s.BIOS.BootSector[0]++ },
		"GRUB's core": func(s *Spec) { s.BIOS.Core[0]++ },
	} {
		spec := testSpec(t)
		change(&spec)
		rootHash := compose(t, spec).RootHash()
		if other, ok := seen[rootHash]; ok {
			t.Errorf("changing %s and %s gives one root hash", name, other)
		}
		seen[rootHash] = name
	}
}

func TestComposeRefusesBadInput(t *testing.T) {
	for want, change := range map[string]func(*Spec){
		"set 'slotSize: 1GiB'":  func(s *Spec) { s.Image.SlotSize = 2 * disk.MiB },
		"whole number of MiB":   func(s *Spec) { s.Image.SlotSize++ },
		"use amd64 or arm64":    func(s *Spec) { s.Image.Arch = "mips" },
		"control character":     func(s *Spec) { s.KernelArgs = []string{"a\nb"} },
		"image's own root hash": func(s *Spec) { s.KernelArgs = []string{"roothash=00"} },
		"shorten kernel.args":   func(s *Spec) { s.KernelArgs = []string{strings.Repeat("x", 2000)} },
	} {
		spec := testSpec(t)
		change(&spec)
		if _, err := Compose(t.Context(), spec, func(int64) {}); !isInvalidInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want invalid input with %q", err, want)
		}
	}
}

func TestComposeRefusesAnotherArchitecturesStub(t *testing.T) {
	spec := testSpec(t)
	spec.Image.Arch = "arm64"
	if _, err := Compose(t.Context(), spec, func(int64) {}); err == nil || !strings.Contains(err.Error(), "is for amd64") {
		t.Errorf("got %v", err)
	}
}
