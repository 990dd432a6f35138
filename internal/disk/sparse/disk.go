package sparse

import "io"

// Disk is a Source put together from pieces. Whatever no piece covers reads as zeros.
type Disk struct {
	size   int64
	pieces []piece
}

type piece struct {
	start, end int64
	data       Sized
}

// Sized is data of a known length, such as a bytes.Reader or an io.SectionReader.
type Sized interface {
	io.ReaderAt
	Size() int64
}

// NewDisk returns a disk of zeros.
func NewDisk(size int64) *Disk { return &Disk{size: size} }

// Place puts data at an offset, without reading it. Pieces must not overlap.
func (d *Disk) Place(offset int64, data Sized) {
	d.pieces = append(d.pieces, piece{offset, offset + data.Size(), data})
}

// Size is the disk's length in bytes.
func (d *Disk) Size() int64 { return d.size }

// ReadAt implements io.ReaderAt.
func (d *Disk) ReadAt(p []byte, offset int64) (int, error) {
	p, eof := Clip(p, offset, d.size)
	clear(p)
	for _, piece := range d.pieces {
		start, end := max(offset, piece.start), min(offset+int64(len(p)), piece.end)
		if start >= end {
			continue
		}
		if err := ReadFull(piece.data, p[start-offset:end-offset], start-piece.start); err != nil {
			return 0, err
		}
	}
	return len(p), eof
}

// NextData implements Source. It skips the holes of pieces that are Sources too.
func (d *Disk) NextData(offset int64) (int64, error) {
	next := d.size
	for _, piece := range d.pieces {
		at := max(offset, piece.start)
		if src, ok := piece.data.(Source); ok && at < min(next, piece.end) {
			within, err := src.NextData(at - piece.start)
			if err != nil {
				return 0, err
			}
			at = piece.start + within
		}
		if at < piece.end {
			next = min(next, at)
		}
	}
	return next, nil
}
