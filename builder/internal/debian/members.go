package debian

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/xi2/xz"
)

const arMagic = "!<arch>\n"

// arHeader starts each member of a package, which is an ar archive.
type arHeader struct {
	Name [16]byte
	_    [32]byte
	Size [10]byte
	End  [2]byte
}

// readMember hands read one of a package's tar files, such as data.tar, however it is compressed.
func readMember(pkg io.ReaderAt, name string, read func(*tar.Reader) error) error {
	packed, extension, err := findMember(pkg, name)
	if err != nil {
		return err
	}
	plain, err := decompress(packed, extension)
	if err != nil {
		return fmt.Errorf("%s%s: %w", name, extension, err)
	}
	defer plain.Close()
	return read(tar.NewReader(plain))
}

func findMember(pkg io.ReaderAt, name string) (member io.Reader, extension string, err error) {
	magic := make([]byte, len(arMagic))
	if _, err := pkg.ReadAt(magic, 0); err != nil || string(magic) != arMagic {
		return nil, "", errors.Join(errors.New("it is not a Debian package"), err)
	}
	for offset := int64(len(arMagic)); ; {
		var header arHeader
		if err := binary.Read(io.NewSectionReader(pkg, offset, math.MaxInt32), binary.BigEndian, &header); err != nil {
			return nil, "", fmt.Errorf("it has no %s: %w", name, err)
		}
		offset += int64(binary.Size(header))
		size, err := strconv.ParseInt(strings.TrimSpace(string(header.Size[:])), 10, 64)
		if err != nil || size < 0 || string(header.End[:]) != "`\n" {
			return nil, "", errors.New("its list of members is damaged")
		}
		if extension, ok := strings.CutPrefix(strings.TrimRight(string(header.Name[:]), " /"), name); ok {
			return io.NewSectionReader(pkg, offset, size), extension, nil
		}
		offset += size + size%2
	}
}

func decompress(packed io.Reader, extension string) (io.ReadCloser, error) {
	packed = bufio.NewReaderSize(packed, 1<<16)
	switch extension {
	case "":
		return io.NopCloser(packed), nil
	case ".gz":
		return gzip.NewReader(packed)
	case ".xz":
		plain, err := xz.NewReader(packed, 0)
		return io.NopCloser(plain), err
	case ".zst":
		plain, err := zstd.NewReader(packed)
		if err != nil {
			return nil, err
		}
		return plain.IOReadCloser(), nil
	}
	return nil, errors.New("only xz, gzip and zstd can be unpacked")
}
