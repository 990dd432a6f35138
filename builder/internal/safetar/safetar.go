// Package safetar reads tar files that others made, and refuses those whose entries leave their root.
package safetar

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// Kind says what an archive's symbolic links mean.
type Kind int

const (
	// Folder is an archive that is meant to be unpacked anywhere.
	Folder Kind = iota
	// Filesystem is a part of a root filesystem, which no symbolic link can leave.
	Filesystem
)

// Decompress returns the contents of a stream in gzip or zstd, and any other stream as it is.
func Decompress(packed io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(packed)
	start, _ := buffered.Peek(4) // A later read meets the same fault.
	switch {
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return gzip.NewReader(buffered)
	case bytes.Equal(start, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// Walk visits each entry of a plain tar, by its clean name, and then reads the stream to its end.
func Walk(plain io.Reader, kind Kind, visit func(name string, header *tar.Header, contents io.Reader) error) error {
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, plain)
			return err
		}
		if err != nil {
			return fmt.Errorf("it is not a whole tar archive: %w", err)
		}
		if err := Check(header, kind); err != nil {
			return err
		}
		if err := visit(path.Clean(strings.TrimLeft(header.Name, "/")), header, entries); err != nil {
			return err
		}
	}
}

// Check refuses an entry whose path, or whose link's target, leaves the archive's root.
func Check(header *tar.Header, kind Kind) error {
	leaves := func(name string) bool {
		if kind == Filesystem {
			name = strings.TrimLeft(name, "/")
		}
		return !filepath.IsLocal(path.Clean(name))
	}
	target := header.Linkname
	switch {
	case leaves(header.Name):
		return fmt.Errorf("its entry %.200q leaves the archive's root", header.Name)
	case header.Typeflag == tar.TypeLink && leaves(target),
		header.Typeflag == tar.TypeSymlink && kind == Folder && (path.IsAbs(target) || leaves(path.Dir(header.Name)+"/"+target)):
		return fmt.Errorf("its link %.200q to %.200q leaves the archive's root", header.Name, target)
	}
	return nil
}
