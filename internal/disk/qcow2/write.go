package qcow2

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/imgctl/imgctl/internal/disk/sparse"
)

const (
	clusterBits       = 16
	clusterSize       = 1 << clusterBits
	entriesPerCluster = clusterSize / entrySize
	refcountOrder     = 4 // 16 bits a count
	refcountsPerBlock = clusterSize / 2
	maxBackingName    = 1023
)

// Write streams src as a version 3 image. Clusters of zeros stay unallocated.
func Write(ctx context.Context, w io.Writer, src sparse.Source) error {
	// The tables come first so that the output can be hashed as it is written. That takes a
	// pass to find the data.
	var clusters []int64
	err := sparse.Walk(ctx, src, 0, src.Size(), func(offset int64, _ []byte) error {
		clusters = append(clusters, offset/clusterSize)
		return nil
	})
	if err != nil {
		return err
	}
	if _, err := w.Write(metadata(src.Size(), clusters, Backing{})); err != nil {
		return err
	}
	buf := make([]byte, clusterSize)
	for _, cluster := range clusters {
		if err := ctx.Err(); err != nil {
			return err
		}
		offset := cluster * clusterSize
		n := min(clusterSize, src.Size()-offset)
		clear(buf[n:])
		if err := sparse.ReadFull(src, buf[:n], offset); err != nil {
			return err
		}
		if _, err := w.Write(buf); err != nil {
			return err
		}
	}
	return nil
}

// Backing is the image that an overlay reads its unwritten clusters from.
type Backing struct {
	// Path is absolute, or relative to the overlay's folder.
	Path string
	// Format is raw or qcow2.
	Format string
}

// Overlay returns an empty image over a backing file, which may be smaller than size.
func Overlay(size int64, backing Backing) ([]byte, error) {
	if len(backing.Path) > maxBackingName {
		return nil, fmt.Errorf("qcow2 allows %d bytes for a backing file's path, and %s is longer", maxBackingName, backing.Path)
	}
	return metadata(size, nil, backing), nil
}

// metadata returns all that precedes the data clusters, whose numbers on the disk are given in
// order: the header, the refcount table and blocks, the L1 table, and the L2 tables.
func metadata(size int64, clusters []int64, backing Backing) []byte {
	l1Size := divideUp(size, clusterSize*entriesPerCluster)
	l2Index := map[int64]int64{}
	for _, cluster := range clusters {
		if _, ok := l2Index[cluster/entriesPerCluster]; !ok {
			l2Index[cluster/entriesPerCluster] = int64(len(l2Index))
		}
	}

	// Refcount blocks count themselves, so grow them until they cover the file.
	const tableAt = 1
	var blocks, blocksAt, l1At, l2At, dataAt, total int64
	for blocks == 0 || blocks*refcountsPerBlock < total {
		blocks++
		blocksAt = tableAt + divideUp(blocks, entriesPerCluster)
		l1At = blocksAt + blocks
		l2At = l1At + divideUp(l1Size, entriesPerCluster)
		dataAt = l2At + int64(len(l2Index))
		total = dataAt + int64(len(clusters))
	}

	out := make([]byte, dataAt*clusterSize)
	point := func(table, index, target int64, flags uint64) {
		binary.BigEndian.PutUint64(out[table*clusterSize+index*entrySize:], uint64(target*clusterSize)|flags)
	}
	for i := range blocks {
		point(tableAt, i, blocksAt+i, 0)
	}
	for i := range total {
		binary.BigEndian.PutUint16(out[blocksAt*clusterSize+2*i:], 1)
	}
	for i, cluster := range clusters {
		l2 := l2At + l2Index[cluster/entriesPerCluster]
		point(l1At, cluster/entriesPerCluster, l2, entryCopied)
		point(l2, cluster%entriesPerCluster, dataAt+int64(i), entryCopied)
	}
	copy(out, firstCluster(header{
		Magic:                 magic,
		Version:               3,
		ClusterBits:           clusterBits,
		Size:                  size,
		L1Size:                uint32(l1Size),
		L1Offset:              l1At * clusterSize,
		RefcountTableOffset:   tableAt * clusterSize,
		RefcountTableClusters: uint32(blocksAt - tableAt),
		RefcountOrder:         refcountOrder,
		HeaderLength:          headerLength,
	}, backing))
	return out
}

// firstCluster encodes the header, its extensions and the backing file's name.
func firstCluster(h header, backing Backing) []byte {
	var tail []byte
	if backing.Path != "" {
		tail = binary.BigEndian.AppendUint32(tail, extensionBackingFormat)
		tail = binary.BigEndian.AppendUint32(tail, uint32(len(backing.Format)))
		tail = append(tail, backing.Format...)
		// Pad to eight bytes; eight more zeros end the extensions.
		tail = append(tail, make([]byte, -len(tail)&7+8)...)
		h.BackingFileOffset = uint64(headerLength + len(tail))
		h.BackingFileSize = uint32(len(backing.Path))
		tail = append(tail, backing.Path...)
	}
	out, _ := binary.Append(nil, binary.BigEndian, h) // fails only for types of no fixed size
	return append(out, tail...)
}
