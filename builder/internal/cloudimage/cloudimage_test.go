package cloudimage

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/sparse/sparsetest"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

var sample = About{
	Image: imagemeta.Image{
		Profile:  "cilium-kpr",
		SlotSize: disk.DefaultSlotSize,
		Date:     time.Date(2026, time.March, 4, 5, 6, 7, 8, time.UTC),
		Versions: map[string]string{"kubernetes": "v1.36.3"},
	},
	RootHash: strings.Repeat("0123456789abcdef", 4),
}

func encodeFile(ctx context.Context, t testing.TB, format Format, digest io.Writer, src sparse.Source) (string, error) {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "image"+format.Suffix))
	if err != nil {
		t.Fatal(err)
	}
	return f.Name(), errors.Join(format.Encode(ctx, f, digest, src, sample), f.Close())
}

func mustEncode(t testing.TB, format Format, digest io.Writer, src sparse.Source) string {
	t.Helper()
	path, err := encodeFile(t.Context(), t, format, digest, src)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// smallDisk is the least that a format takes, or near it, where its zeros cost time.
func smallDisk(format Format) sparse.Source {
	if format.Name == "gcp" {
		return sparsetest.Scattered(1, disk.GiB, 40)
	}
	return sparsetest.Scattered(1, 70*disk.MiB, 40)
}

// extract has GNU tar unpack an archive beside it, and returns the members' paths in order.
func extract(t *testing.T, path string) (members []string) {
	t.Helper()
	for name := range strings.FieldsSeq(disktest.Run(t, "tar", "-xvf", path, "-C", filepath.Dir(path))) {
		members = append(members, filepath.Join(filepath.Dir(path), name))
	}
	return members
}

func readBack(t *testing.T, format Format, path string, want sparse.Source) {
	t.Helper()
	switch kind := strings.TrimPrefix(filepath.Ext(path), "."); kind {
	case "qcow2", "vmdk":
		disktest.Run(t, "qemu-img", "check", "-f", kind, path)
		sparsetest.EqualThroughQEMU(t, kind, path, want)
	case "vhd":
		sparsetest.EqualThroughQEMU(t, "vpc", path, want)
	case "ova":
		sparsetest.EqualThroughQEMU(t, "vmdk", extract(t, path)[2], want)
	case "gz":
		sparsetest.Equal(t, extract(t, path)[0], want)
	case "zst":
		disktest.Run(t, "zstd", "-d", "--sparse", path, "-o", path+".raw")
		sparsetest.Equal(t, path+".raw", want)
	default:
		t.Fatalf("no reader for %s", format.Name)
	}
}

func TestEachFormatHoldsTheDiskReproducibly(t *testing.T) {
	for _, format := range Formats {
		t.Run(format.Name, func(t *testing.T) {
			src := smallDisk(format)
			first, second := crc32.NewIEEE(), crc32.NewIEEE()
			// Two runs within one second would hide a look at the clock.
			synctest.Test(t, func(t *testing.T) { mustEncode(t, format, first, src) })
			path := mustEncode(t, format, second, src)
			file, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if sum := crc32.ChecksumIEEE(file); sum != first.Sum32() || sum != second.Sum32() {
				t.Errorf("the file's checksum is %x, and two runs digested %x and %x", sum, first.Sum32(), second.Sum32())
			}
			readBack(t, format, path, src)
		})
	}
}

func TestDisksOfTheRealSize(t *testing.T) {
	for _, format := range []Format{aws, gcp, vmware, openStack} {
		src := sparsetest.Scattered(2, format.DiskSize(disk.DefaultSlotSize), 40)
		readBack(t, format, mustEncode(t, format, io.Discard, src), src)
	}
}

func TestDiskSizesBoot(t *testing.T) {
	for _, slot := range []int64{disk.DefaultSlotSize, disk.DefaultSlotSize + disk.MiB, 61 * disk.GiB} {
		for _, format := range Formats {
			least, unit := disk.MinSize(slot), disk.GiB
			switch format.Name {
			case "azure":
				unit = disk.MiB
			case "hetzner":
				least, unit = disk.ImageSize(slot), disk.MiB
			}
			if size := format.DiskSize(slot); size < least || size%unit != 0 {
				t.Errorf("%s: %d bytes for slots of %d, want a multiple of %d from %d", format.Name, size, slot, unit, least)
			}
		}
	}
}

func TestSizesThatImportersRefuse(t *testing.T) {
	for _, format := range []Format{aws, gcp, azure, vmware} {
		if _, err := encodeFile(t.Context(), t, format, io.Discard, sparse.NewDisk(4*disk.GiB+512)); err == nil || !strings.Contains(err.Error(), "4294967808") {
			t.Errorf("%s: %v", format.Name, err)
		}
	}
}

func TestTarballHasOneGNUMember(t *testing.T) {
	for _, size := range []int64{disk.GiB, 10 * disk.GiB} {
		var file bytes.Buffer
		mustEncode(t, gcp, &file, sparsetest.Scattered(3, size, 10))
		unzipped, err := gzip.NewReader(&file)
		if err != nil {
			t.Fatal(err)
		}
		archive := tar.NewReader(unzipped)
		h, err := archive.Next()
		if err != nil || h.Name != "disk.raw" || h.Size != size || h.Format != tar.FormatGNU || h.Typeflag != tar.TypeGNUSparse || len(h.PAXRecords) > 0 {
			t.Errorf("member %+v, error %v", h, err)
		}
		if h, err := archive.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("a second member %+v, error %v", h, err)
		}
	}
}

func TestVHDIsSparse(t *testing.T) {
	size := azure.DiskSize(disk.DefaultSlotSize)
	info, err := os.Stat(mustEncode(t, azure, io.Discard, sparsetest.Scattered(4, size, 10)))
	if err != nil {
		t.Fatal(err)
	}
	if stored := info.Sys().(*syscall.Stat_t).Blocks * 512; info.Size() != size+512 || stored > 64*disk.MiB {
		t.Errorf("a file of %d bytes for a disk of %d, of which %d are stored", info.Size(), size, stored)
	}
}

// fullDisk fails once it has taken so many bytes.
type fullDisk struct{ room counter }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= counter(len(p)); d.room < 0 {
		return 0, syscall.ENOSPC
	}
	return len(p), nil
}

func TestFailuresAreReported(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, format := range Formats {
		src := smallDisk(format)
		var size counter
		mustEncode(t, format, &size, src)
		for _, room := range []counter{0, size / 2, size - 1} {
			if _, err := encodeFile(t.Context(), t, format, &fullDisk{room}, src); !errors.Is(err, syscall.ENOSPC) {
				t.Errorf("%s with room for %d of %d bytes: %v", format.Name, room, size, err)
			}
		}
		if _, err := encodeFile(cancelled, t, format, io.Discard, src); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, cancelled: %v", format.Name, err)
		}
		truncated := sparse.NewDisk(src.Size())
		truncated.Place(0, io.NewSectionReader(strings.NewReader("short"), 0, 512))
		if _, err := encodeFile(t.Context(), t, format, io.Discard, truncated); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s from a truncated root: %v", format.Name, err)
		}
	}
}
