package sparse_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

const chunk = sparse.ChunkSize

func TestSourcesAgreeWithPlainBytes(t *testing.T) {
	plain := make([]byte, 9*chunk+100)
	buffer, pieces := sparse.NewBuffer(int64(len(plain))), sparse.NewDisk(int64(len(plain)))
	for offset, data := range map[int64][]byte{
		chunk - 3: disktest.Noise(1, 10),
		4 * chunk: make([]byte, chunk),
		9 * chunk: disktest.Noise(2, 100),
	} {
		copy(plain[offset:], data)
		pieces.Place(offset, bytes.NewReader(data))
		if _, err := buffer.WriteAt(data, offset); err != nil {
			t.Fatal(err)
		}
	}
	nested := sparse.NewDisk(buffer.Size())
	nested.Place(0, buffer)

	f, err := os.Create(filepath.Join(t.TempDir(), "disk"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	var all bytes.Buffer
	if err := sparse.Copy(t.Context(), &all, f, buffer); err != nil || !bytes.Equal(all.Bytes(), plain) {
		t.Fatalf("Copy wrote other bytes; error %v", err)
	}
	file, err := sparse.FromFile(f)
	if err != nil {
		t.Fatal(err)
	}

	for name, src := range map[string]sparse.Source{"buffer": buffer, "pieces": pieces, "nested": nested, "file": file} {
		if err := iotest.TestReader(io.NewSectionReader(src, 0, chunk+50), plain[:chunk+50]); err != nil {
			t.Errorf("%s: %.200v", name, err)
		}
		var visited []int64
		err := sparse.Walk(t.Context(), src, 5, src.Size(), func(offset int64, data []byte) error {
			visited = append(visited, offset)
			if !bytes.HasPrefix(plain[offset:], data) {
				t.Errorf("%s: wrong data at %d", name, offset)
			}
			return nil
		})
		if want := []int64{5, chunk, 9 * chunk}; err != nil || !slices.Equal(visited, want) {
			t.Errorf("%s: visited %v, error %v; want %v", name, visited, err, want)
		}
		if err := sparse.ReadFull(src, make([]byte, 2), src.Size()-1); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s: a read past the end gave %v", name, err)
		}
	}
}

func TestBufferDoesNotGrow(t *testing.T) {
	if _, err := sparse.NewBuffer(10).WriteAt([]byte("ab"), 9); err == nil {
		t.Error("a write past the end succeeded")
	}
}
