// Package sparse handles disks that are mostly zeros without reading or storing the zeros.
package sparse

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// ChunkSize is the unit in which data is told from zeros.
const ChunkSize = 64 << 10

var zeros [ChunkSize]byte

// Source is a disk that knows where its holes are. It is safe for concurrent reads.
type Source interface {
	io.ReaderAt
	Size() int64
	// NextData returns an offset before which, from offset on, there are only zeros.
	NextData(offset int64) (int64, error)
}

// Walk visits, in order, the chunks between two offsets that are not all zeros. Chunks are aligned
// to ChunkSize and cut at the two offsets. A chunk is valid only until visit returns.
func Walk(ctx context.Context, src Source, from, to int64, visit func(offset int64, chunk []byte) error) error {
	buf := make([]byte, ChunkSize)
	for from < to {
		if err := ctx.Err(); err != nil {
			return err
		}
		next, err := src.NextData(from)
		if err != nil {
			return err
		}
		if next >= to {
			break
		}
		aligned := next - next%ChunkSize
		start, end := max(from, aligned), min(to, aligned+ChunkSize)
		chunk := buf[:end-start]
		if err := ReadFull(src, chunk, start); err != nil {
			return err
		}
		if !bytes.Equal(chunk, zeros[:len(chunk)]) {
			if err := visit(start, chunk); err != nil {
				return err
			}
		}
		from = end
	}
	return nil
}

// ReadFull fills p from an offset. It fails with io.ErrUnexpectedEOF if the data ends first.
func ReadFull(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

// Clip cuts a read of p at offset to the size of a disk. The error is what ReadAt must return
// once it has filled the rest.
func Clip(p []byte, offset, size int64) ([]byte, error) {
	if offset < 0 || offset > size {
		return nil, io.EOF
	}
	if int64(len(p)) > size-offset {
		return p[:size-offset], io.EOF
	}
	return p, nil
}
