package formats

import (
	"path/filepath"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/diskimage"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
)

func TestAnUpdateFileReadsBack(t *testing.T) {
	in := testInput(t)
	files, err := Write(t.Context(), in, []string{imagemeta.FormatUpdate}, new(meter))
	must(t, err)
	path := filepath.Join(in.Dir, "test-amd64.update")
	info, err := diskimage.Inspect(path)
	if err != nil || info.Format != imagemeta.FormatUpdate || info.Image.Profile != "test" || info.RootHash != in.Content.Pin().RootHash {
		t.Fatalf("%+v, error %v", info, err)
	}
	_, err = diskimage.Verify(t.Context(), path)
	must(t, err)
	for part, offset := range map[string]int64{"head": 5000, "root": files[0].Size - 100, "digest": files[0].Size - 1} {
		t.Run(part, func(t *testing.T) {
			disktest.Flip(t, path, offset)
			if _, err := diskimage.Verify(t.Context(), path); err == nil || invalid.Is(err) {
				t.Errorf("got %v, want damage", err)
			}
		})
	}
}
