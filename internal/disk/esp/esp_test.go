package esp

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

var kernel = disktest.Noise(1, 10000)

func sample(t *testing.T) *sparse.Buffer {
	t.Helper()
	volume, err := Build(64<<20, [4]byte{1}, []File{{"EFI/Linux/a long name+3.efi", kernel}})
	if err != nil {
		t.Fatal(err)
	}
	return volume
}

func TestReadDirReturnsWhatWasBuilt(t *testing.T) {
	files, err := ReadDir(sample(t), "EFI/Linux")
	f, found := files["a long name+3.efi"]
	if err != nil || len(files) != 1 || !found {
		t.Fatalf("files %v, error %v", files, err)
	}
	if got, err := io.ReadAll(io.NewSectionReader(f, 0, f.Size())); err != nil || !bytes.Equal(got, kernel) {
		t.Errorf("the file changed; error %v", err)
	}
}

func TestReadDirSurvivesADamagedFAT(t *testing.T) {
	for want, successor := range map[string]uint32{"loops": rootCluster, "invalid cluster": 0x0f000000} {
		volume := sample(t)
		g, err := readGeometry(volume)
		if err != nil {
			t.Fatal(err)
		}
		if err := put(volume, g.fatStart+4*rootCluster, successor); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadDir(volume, "EFI/Linux"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReadDirRefusesNoise(t *testing.T) {
	if _, err := ReadDir(bytes.NewReader(disktest.Noise(2, 1<<20)), "EFI"); err == nil {
		t.Error("noise was read as FAT32")
	}
}

func TestBuildRefuses(t *testing.T) {
	for want, files := range map[string][]File{
		"there already":    {{Path: "a/b"}, {Path: "A/B"}},
		"a is there":       {{Path: "a"}, {Path: "a/b"}},
		"cannot be a name": {{Path: "a/../b"}},
		"no space":         {{"a", make([]byte, 34<<20)}},
	} {
		if _, err := Build(34<<20, [4]byte{}, files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Build(32<<20, [4]byte{}, nil); err == nil {
		t.Error("a volume that firmware would take for FAT16 was built")
	}
}
