package qcow2

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// sample has data across a cluster boundary, in a far L2 table, and in a last, partial cluster.
func sample() *sparse.Disk {
	d := sparse.NewDisk(3<<30 + 512)
	d.Place(clusterSize-7, bytes.NewReader(disktest.Noise(1, 100)))
	d.Place(1<<20, bytes.NewReader(make([]byte, 1<<20)))
	d.Place(2<<30, bytes.NewReader(bytes.Repeat([]byte("compressible"), 10000)))
	d.Place(d.Size()-9, bytes.NewReader(disktest.Noise(2, 9)))
	return d
}

func encode(t testing.TB, src sparse.Source) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := Write(t.Context(), &b, src); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func openPath(t *testing.T, path string) (sparse.Source, string, error) {
	t.Helper()
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return Open(f)
}

func TestQEMUAndReaderAgree(t *testing.T) {
	want := encode(t, sample())
	if got := len(want) / clusterSize; got != 4+3+5 {
		t.Errorf("%d clusters, want 4 of metadata, 3 L2 tables and 5 of data", got)
	}
	path := disktest.WriteFile(t, "disk.qcow2", want)
	disktest.Run(t, "qemu-img", "check", path)

	for name, options := range map[string][]string{
		"raw":            {"-O", "raw"},
		"compressed":     {"-O", "qcow2", "-c"},
		"version 2":      {"-O", "qcow2", "-o", "compat=0.10"},
		"small clusters": {"-O", "qcow2", "-o", "cluster_size=4096"},
	} {
		converted := filepath.Join(t.TempDir(), "converted")
		disktest.Run(t, "qemu-img", append(append([]string{"convert"}, options...), path, converted)...)
		src, format, err := openPath(t, converted)
		if err != nil || format != options[1] {
			t.Fatalf("%s: format %s, error %v", name, format, err)
		}
		if !bytes.Equal(encode(t, src), want) {
			t.Errorf("%s: the disk changed on its way through qemu-img", name)
		}
	}
}

func TestMoreClustersThanOneRefcountBlockHolds(t *testing.T) {
	// With its metadata, this many clusters just spill into a second block.
	clusters := make([]int64, refcountsPerBlock-7)
	for i := range clusters {
		clusters[i] = int64(i)
	}
	meta := metadata(4<<30, clusters, Backing{})
	path := disktest.WriteFile(t, "disk.qcow2", meta)
	if err := os.Truncate(path, int64(len(meta))+int64(len(clusters))*clusterSize); err != nil {
		t.Fatal(err)
	}
	if out := disktest.Run(t, "qemu-img", "check", path); !strings.Contains(out, "32761/65536") {
		t.Errorf("qemu-img counts other clusters:\n%s", out)
	}
}

func TestOverlayReadsAsItsBackingFile(t *testing.T) {
	for format, data := range map[string][]byte{"raw": disktest.Noise(3, 1<<20), "qcow2": encode(t, sample())} {
		base := disktest.WriteFile(t, "base", data)
		overlay, err := Overlay(20<<30, Backing{Path: base, Format: format})
		if err != nil {
			t.Fatal(err)
		}
		path := disktest.WriteFile(t, "overlay", overlay)
		disktest.Run(t, "qemu-img", "check", path)
		disktest.Run(t, "qemu-img", "compare", path, base)
		if info := disktest.Run(t, "qemu-img", "info", path); !strings.Contains(info, "backing file format: "+format) {
			t.Errorf("the backing format is not %s:\n%s", format, info)
		}
		if _, _, err := openPath(t, path); err == nil || !strings.Contains(err.Error(), "overlay") {
			t.Errorf("opening an overlay gave %v", err)
		}
	}
}

func FuzzReader(f *testing.F) {
	small, _ := binary.Append(nil, binary.BigEndian, header{Magic: magic, Version: 3, ClusterBits: 9, Size: 2048, L1Size: 1, L1Offset: 512})
	small = append(small, make([]byte, 2048-len(small))...)
	binary.BigEndian.PutUint64(small[512:], 1024)
	binary.BigEndian.PutUint64(small[1024:], 1536)
	binary.BigEndian.PutUint64(small[1032:], entryCompressed|1536)
	f.Add(small)
	f.Add(small[:50])
	f.Fuzz(func(t *testing.T, data []byte) {
		src, err := newReader(bytes.NewReader(data))
		if err != nil {
			return
		}
		next, err := src.NextData(0)
		if err == nil && (next < 0 || next > src.Size()) {
			t.Fatalf("data at %d on a disk of %d", next, src.Size())
		}
		if n, err := io.Copy(io.Discard, io.NewSectionReader(src, next, 1<<16)); err == nil && n != min(1<<16, src.Size()-next) {
			t.Fatalf("a short read of %d bytes without an error", n)
		}
	})
}
