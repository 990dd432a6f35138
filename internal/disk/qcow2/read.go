package qcow2

import (
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// maxL1Size is QEMU's own limit of 32 MiB, in entries.
const maxL1Size = 32 << 20 / entrySize

// Open returns the disk in a file and the file's format, which is qcow2 or else raw.
func Open(f *os.File) (src sparse.Source, format string, err error) {
	file, err := sparse.FromFile(f)
	if err != nil {
		return nil, "", err
	}
	var start [4]byte
	if _, err := file.ReadAt(start[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, "", err
	}
	if binary.BigEndian.Uint32(start[:]) != magic {
		return file, "raw", nil
	}
	src, err = newReader(file)
	return src, "qcow2", err
}

type reader struct {
	file        io.ReaderAt
	size        int64
	clusterBits uint32
	clusterSize int64
	l1          []uint64
}

func newReader(file io.ReaderAt) (sparse.Source, error) {
	var h header
	if err := binary.Read(io.NewSectionReader(file, 0, headerLength), binary.BigEndian, &h); err != nil {
		return nil, fmt.Errorf("qcow2 header: %w", err)
	}
	const flatten = "; rewrite it with 'qemu-img convert -O qcow2'"
	switch {
	case h.Version != 2 && h.Version != 3:
		return nil, fmt.Errorf("qcow2 header: unknown version %d", h.Version)
	case h.BackingFileOffset != 0:
		return nil, errors.New("the qcow2 is an overlay on another file" + flatten)
	case h.CryptMethod != 0:
		return nil, errors.New("the qcow2 is encrypted" + flatten)
	case h.Version == 3 && h.IncompatibleFeatures&^featureDirty != 0:
		return nil, fmt.Errorf("the qcow2 uses unsupported features (%#x)"+flatten, h.IncompatibleFeatures)
	case h.ClusterBits < 9 || h.ClusterBits > 21:
		return nil, fmt.Errorf("qcow2 header: impossible cluster size 2^%d", h.ClusterBits)
	}
	r := &reader{file: file, size: h.Size, clusterBits: h.ClusterBits, clusterSize: 1 << h.ClusterBits}
	if h.L1Size > maxL1Size || h.L1Offset <= 0 || h.Size < 0 || h.Size > int64(h.L1Size)*r.tableSpan() {
		return nil, errors.New("qcow2 header: the cluster table does not match the disk's size")
	}
	r.l1 = make([]uint64, h.L1Size)
	table := io.NewSectionReader(file, h.L1Offset, int64(h.L1Size)*entrySize)
	if err := binary.Read(table, binary.BigEndian, r.l1); err != nil {
		return nil, fmt.Errorf("qcow2 cluster table: %w", err)
	}
	return r, nil
}

func (r *reader) Size() int64 { return r.size }

// tableSpan is how much of the disk one L2 table maps.
func (r *reader) tableSpan() int64 { return r.clusterSize / entrySize * r.clusterSize }

// entry returns the L2 entry for an offset on the disk, or 0 if its cluster reads as zeros.
func (r *reader) entry(offset int64) (uint64, error) {
	table := int64(r.l1[offset/r.tableSpan()] & entryOffset)
	if table == 0 {
		return 0, nil
	}
	var b [entrySize]byte
	if err := sparse.ReadFull(r.file, b[:], table+offset%r.tableSpan()/r.clusterSize*entrySize); err != nil {
		return 0, fmt.Errorf("qcow2 cluster table: %w", err)
	}
	entry := binary.BigEndian.Uint64(b[:])
	if entry&entryCompressed == 0 && (entry&entryZero != 0 || entry&entryOffset == 0) {
		return 0, nil
	}
	return entry, nil
}

func (r *reader) NextData(offset int64) (int64, error) {
	for offset < r.size {
		step := r.tableSpan()
		if r.l1[offset/step]&entryOffset != 0 {
			if entry, err := r.entry(offset); err != nil || entry != 0 {
				return offset, err
			}
			step = r.clusterSize
		}
		offset += step - offset%step
	}
	return r.size, nil
}

func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	p, eof := sparse.Clip(p, offset, r.size)
	for done := 0; done < len(p); {
		at := offset + int64(done)
		n := min(len(p)-done, int(r.clusterSize-at%r.clusterSize))
		if err := r.readInCluster(p[done:done+n], at); err != nil {
			return done, err
		}
		done += n
	}
	return len(p), eof
}

func (r *reader) readInCluster(p []byte, offset int64) error {
	entry, err := r.entry(offset)
	switch {
	case err != nil:
		return err
	case entry == 0:
		clear(p)
	case entry&entryCompressed != 0:
		err = r.inflate(p, entry, offset%r.clusterSize)
	default:
		err = sparse.ReadFull(r.file, p, int64(entry&entryOffset)+offset%r.clusterSize)
	}
	if err != nil {
		return fmt.Errorf("qcow2 cluster for offset %d: %w", offset, err)
	}
	return nil
}

// inflate reads from a compressed cluster. imgctl writes none, but 'qemu-img convert -c' does.
func (r *reader) inflate(p []byte, entry uint64, skip int64) error {
	offsetBits := 62 - (r.clusterBits - 8)
	stream := flate.NewReader(io.NewSectionReader(r.file, int64(entry&(1<<offsetBits-1)), 2*r.clusterSize))
	if _, err := io.CopyN(io.Discard, stream, skip); err != nil {
		return err
	}
	_, err := io.ReadFull(stream, p)
	return err
}
