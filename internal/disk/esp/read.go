package esp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// maxDirectory is the most that FAT allows.
const maxDirectory = 1 << 16 * slotSize

// Stored is a file where it lies on a volume.
type Stored struct {
	sparse.Sized
	extents []disk.Extent
}

// Bytes reads the whole file.
func (s Stored) Bytes() ([]byte, error) {
	data := make([]byte, s.Size())
	return data, sparse.ReadFull(s, data, 0)
}

// Overwrite replaces the file's content with as many bytes. It touches neither the FAT nor a directory.
func (s Stored) Overwrite(volume io.WriterAt, data []byte) error {
	if int64(len(data)) != s.Size() {
		return fmt.Errorf("%d bytes cannot replace a file of %d in place", len(data), s.Size())
	}
	for _, e := range s.extents {
		n := min(int64(len(data)), e.Size)
		if _, err := volume.WriteAt(data[:n], e.Offset); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

// Open finds one file. If it is missing, the error is fs.ErrNotExist.
func Open(volume sparse.Sized, name string) (Stored, error) {
	files, err := ReadDir(volume, path.Dir(name))
	if err != nil {
		return Stored{}, err
	}
	file, ok := lookUp(files, path.Base(name))
	if !ok {
		return Stored{}, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return file, nil
}

// ReadDir returns the files in one of a volume's directories by name. It does not read their data.
// If the directory is missing, the error is fs.ErrNotExist.
func ReadDir(volume sparse.Sized, dir string) (map[string]Stored, error) {
	g, err := readGeometry(volume)
	if err != nil {
		return nil, err
	}
	r := reader{g, volume}
	entries, err := r.list(dir)
	if err != nil {
		return nil, err
	}
	files := map[string]Stored{}
	for name, entry := range entries {
		if entry.Attributes&attrDirectory != 0 {
			continue
		}
		if files[name], err = r.locate(entry); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return files, nil
}

// lookUp ignores case, as FAT does.
func lookUp[T any](entries map[string]T, name string) (found T, ok bool) {
	for candidate, entry := range entries {
		if strings.EqualFold(candidate, name) {
			return entry, true
		}
	}
	return found, false
}

type reader struct {
	geometry
	volume sparse.Sized
}

func (r reader) list(dir string) (map[string]dirEntry, error) {
	first := r.root
	if dir != "." && dir != "/" {
		siblings, err := r.list(path.Dir(dir))
		if err != nil {
			return nil, err
		}
		entry, ok := lookUp(siblings, path.Base(dir))
		if !ok || entry.Attributes&attrDirectory == 0 {
			return nil, fmt.Errorf("%s: %w", dir, fs.ErrNotExist)
		}
		first = entry.cluster()
	}
	stored, err := r.follow(first, maxDirectory)
	if err != nil {
		return nil, err
	}
	data, err := stored.Bytes()
	if err != nil {
		return nil, err
	}
	return parseDirectory(data)
}

func (r reader) locate(entry dirEntry) (Stored, error) {
	if entry.Size == 0 {
		return Stored{Sized: sparse.NewDisk(0)}, nil
	}
	stored, err := r.follow(entry.cluster(), int64(entry.Size))
	if err == nil && stored.Size() < int64(entry.Size) {
		err = errors.New("the FAT is damaged: the file is longer than its clusters")
	}
	return stored, err
}

// follow maps up to limit bytes of a chain onto the volume.
func (r reader) follow(first uint32, limit int64) (Stored, error) {
	extents, err := r.chain(first)
	var size int64
	for _, e := range extents {
		size += e.Size
	}
	data, at := sparse.NewDisk(min(size, limit)), int64(0)
	for _, e := range extents {
		data.Place(at, io.NewSectionReader(r.volume, e.Offset, e.Size))
		at += e.Size
	}
	return Stored{data, extents}, err
}
