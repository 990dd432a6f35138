package sparse

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

type file struct {
	*os.File
	size int64
}

// FromFile reads a file or a block device as a Source. It moves the file's position.
func FromFile(f *os.File) (Source, error) {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return file{f, size}, nil
}

func (f file) Size() int64 { return f.size }

func (f file) NextData(offset int64) (int64, error) {
	next, err := f.Seek(offset, unix.SEEK_DATA)
	switch {
	case errors.Is(err, unix.ENXIO):
		return f.size, nil
	case errors.Is(err, unix.EINVAL), errors.Is(err, errors.ErrUnsupported):
		// Block devices and some file systems do not report holes.
		return offset, nil
	}
	return next, err
}
