package delta

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/verity"
)

const (
	inventoryMagic = "IMGCTLI1"
	maxBlocks      = verity.MaxDataSize / blockSize
)

// Base is the running image, which a receiver copies from.
type Base struct{ UKI, Root sparse.Sized }

// Inventory holds the xxhash of each block that a node has. The zero value has none.
type Inventory struct {
	root, idle []uint64
	// uki has pairs of an offset and a hash, since those blocks start anywhere.
	uki []uint64
}

func (v *Inventory) lists() [3]*[]uint64 { return [...]*[]uint64{&v.root, &v.uki, &v.idle} }

var errUnwritten = errors.New("the rest was never written")

// TakeInventory hashes the running image and the idle root partition. It leaves the latter at the
// first chunk of zeros or fault, because a block that it misses is merely sent.
func TakeInventory(ctx context.Context, base Base, idle sparse.Sized) (Inventory, error) {
	var v Inventory
	err := eachChunk(base.Root, whole(base.Root), func(_ int64, chunk []byte) error {
		v.root = appendHashes(v.root, chunk)
		return ctx.Err()
	})
	if err != nil {
		return Inventory{}, fmt.Errorf("reading the running root: %w", err)
	}
	err = eachChunk(base.UKI, sections(base.UKI), func(offset int64, chunk []byte) error {
		for i, hash := range appendHashes(nil, chunk) {
			v.uki = append(v.uki, uint64(offset)+uint64(i)*blockSize, hash)
		}
		return ctx.Err()
	})
	if err != nil {
		return Inventory{}, fmt.Errorf("reading the running UKI: %w", err)
	}
	zeros := make([]byte, chunkSize)
	_ = eachChunk(idle, whole(idle), func(_ int64, chunk []byte) error {
		if bytes.Equal(chunk, zeros[:len(chunk)]) || len(v.idle) >= maxBlocks {
			return errUnwritten
		}
		v.idle = appendHashes(v.idle, chunk)
		return ctx.Err()
	})
	return v, ctx.Err()
}

func appendHashes(hashes []uint64, chunk []byte) []uint64 {
	for block := range slices.Chunk(chunk, blockSize) {
		hashes = append(hashes, xxhash.Sum64(block))
	}
	return hashes
}

type inventoryHeader struct {
	Magic   [8]byte
	Lengths [3]uint32
}

// Write encodes the inventory.
func (v Inventory) Write(w io.Writer) error {
	header := inventoryHeader{Magic: [8]byte([]byte(inventoryMagic))}
	for i, list := range v.lists() {
		header.Lengths[i] = uint32(len(*list))
	}
	if err := binary.Write(w, binary.LittleEndian, header); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, slices.Concat(v.root, v.uki, v.idle))
}

// ReadInventory decodes an inventory, and reads nothing after it. It takes memory only as data arrives.
func ReadInventory(r io.Reader) (Inventory, error) {
	var header inventoryHeader
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return Inventory{}, fmt.Errorf("reading the inventory: %w", unexpected(err))
	}
	if string(header.Magic[:]) != inventoryMagic || slices.Max(header.Lengths[:]) > maxBlocks || header.Lengths[1]%2 != 0 {
		return Inventory{}, errors.New("the inventory is damaged or of another format: use an imgctl within one release of the node's")
	}
	var v Inventory
	batch := make([]uint64, 32<<10)
	for i, list := range v.lists() {
		for left := int(header.Lengths[i]); left > 0; left -= len(batch) {
			next := batch[:min(left, len(batch))]
			if err := binary.Read(r, binary.LittleEndian, next); err != nil {
				return Inventory{}, fmt.Errorf("reading the inventory: %w", unexpected(err))
			}
			*list = append(*list, next...)
		}
	}
	return v, nil
}
