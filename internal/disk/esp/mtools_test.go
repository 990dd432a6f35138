package esp

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// awkwardFiles have names and sizes on each side of FAT's edges, and fill a directory's first cluster.
func awkwardFiles() []File {
	files := []File{{Path: "empty"}, {"EFI/BOOT/BOOTX64.EFI", kernel}, {"lower.cfg", kernel[:512]}, {"d/thirteen.unit", kernel[:513]}, {"d/.hidden", kernel[:1]}}
	for i := range 50 {
		files = append(files, File{fmt.Sprintf("d/e/a long name that differs late+%d.json", i), kernel[i : 4070+2*i]})
	}
	return files
}

func TestOtherProgramsReadWhatWasBuilt(t *testing.T) {
	for _, c := range []struct {
		sector int
		size   int64
	}{{512, 34 << 20}, {512, 1 << 30}, {4096, 1 << 30}} {
		volume, err := BuildFor(c.sector, c.size, [4]byte{1}, awkwardFiles())
		must(t, err)
		used, err := UsedSize(volume)
		must(t, err)
		data := make([]byte, used)
		must(t, sparse.ReadFull(volume, data, 0))
		image, out := disktest.WriteFile(t, "esp", data), t.TempDir()
		must(t, os.Truncate(image, c.size))
		disktest.Run(t, "fsck.vfat", "-n", image)
		disktest.Run(t, "mcopy", "-s", "-i", image, "::*", out)
		for _, file := range awkwardFiles() {
			if got, err := os.ReadFile(filepath.Join(out, file.Path)); err != nil || !bytes.Equal(got, file.Data) {
				t.Errorf("%+v: %s changed; error %v", c, file.Path, err)
			}
		}
	}
}

func TestReadDirReadsWhatOtherProgramsWrote(t *testing.T) {
	source, image := t.TempDir(), filepath.Join(t.TempDir(), "esp")
	files := awkwardFiles()
	for _, file := range files {
		must(t, os.MkdirAll(filepath.Join(source, path.Dir(file.Path)), 0o755))
		must(t, os.WriteFile(filepath.Join(source, file.Path), file.Data, 0o644))
	}
	disktest.Run(t, "mkfs.vfat", "-F", "32", "-C", image, "40000")
	disktest.Run(t, "mcopy", "-s", "-i", image, source, "::top")
	disktest.Run(t, "mdel", "-i", image, "::top/d/thirteen.unit")
	data, err := os.ReadFile(image)
	must(t, err)
	for _, file := range files {
		siblings, err := ReadDir(bytes.NewReader(data), path.Dir("TOP/"+file.Path))
		must(t, err)
		stored, found := siblings[path.Base(file.Path)]
		if found == (file.Path == "d/thirteen.unit") {
			t.Fatalf("%s: found %v", file.Path, found)
		}
		if !found {
			continue
		}
		if got, err := stored.Bytes(); err != nil || !bytes.Equal(got, file.Data) {
			t.Errorf("%s changed; error %v", file.Path, err)
		}
	}
	for _, missing := range []string{"top/d", "top/none/a", "top/empty/a"} {
		if _, err := Open(bytes.NewReader(data), missing); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", missing, err)
		}
	}
}

func TestAFileInPiecesIsReadAndOverwritten(t *testing.T) {
	volume, err := Build(34<<20, [4]byte{}, []File{{"a", bytes.Repeat([]byte("a"), 1000)}, {"b", []byte("b")}})
	must(t, err)
	g, err := readGeometry(volume)
	must(t, err)
	// The second cluster of a moves beyond b.
	must(t, put(volume, g.fatStart+4*3, []uint32{6, 0, clusterMask, clusterMask}))
	a, err := Open(volume, "a")
	must(t, err)
	must(t, a.Overwrite(volume, kernel[:1000]))
	got := make([]byte, 4*512)
	must(t, sparse.ReadFull(volume, got, g.offset(3)))
	if read, err := a.Bytes(); err != nil || !bytes.Equal(read, kernel[:1000]) || got[2*512] != 'b' || !bytes.HasPrefix(got[3*512:], kernel[512:1000]) {
		t.Errorf("the pieces are misplaced; error %v", err)
	}
}
