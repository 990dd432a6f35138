// Package verity computes dm-verity hash trees in the format that veritysetup writes: version 1,
// SHA-256, 4096-byte blocks, with a superblock.
package verity

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// BlockSize is the size of both data and hash blocks.
const BlockSize = 4096

const (
	digestsPerBlock = BlockSize / sha256.Size
	// stripeSize is how much data a worker hashes at a time.
	stripeSize = 256 * BlockSize
	// MaxDataSize keeps a tree, which is held in memory, at about 512 MiB.
	MaxDataSize = 64 << 30
)

// Digest is a root hash or a salt.
type Digest [sha256.Size]byte

// String is the form that roothash= takes.
func (d Digest) String() string { return fmt.Sprintf("%x", d[:]) }

// MarshalText gives the same form.
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what MarshalText gives.
func (d *Digest) UnmarshalText(text []byte) error {
	decoded, err := hex.DecodeString(string(text))
	if err != nil || len(decoded) != len(d) {
		return fmt.Errorf("%.80q is not a digest of %d hex digits", text, 2*len(d))
	}
	*d = Digest(decoded)
	return nil
}

// Tree is the result of hashing a data device.
type Tree struct {
	Root Digest
	// Device is the hash device's content: the superblock, then the levels from the top down.
	Device []byte
}

// Build hashes size bytes of data, a whole number of blocks. It calls hashed, from several
// goroutines, with each number of bytes done.
func Build(ctx context.Context, data io.ReaderAt, size int64, salt Digest, hashed func(int64)) (Tree, error) {
	return build(size, salt, func(leaves []byte) error { return hashData(ctx, leaves, data, size, salt, hashed) })
}

// Stream is Build for data that can be read only once. It shows each piece to pass, which must not
// keep it. Data that ends early gives io.ErrUnexpectedEOF.
func Stream(data io.Reader, size int64, salt Digest, pass func(offset int64, piece []byte) error) (Tree, error) {
	return build(size, salt, func(leaves []byte) error {
		buf := make([]byte, stripeSize)
		for offset := int64(0); offset < size; offset += stripeSize {
			stripe := buf[:min(stripeSize, size-offset)]
			if _, err := io.ReadFull(data, stripe); errors.Is(err, io.EOF) {
				return io.ErrUnexpectedEOF
			} else if err != nil {
				return err
			}
			hashBlocks(leaves[offset/BlockSize*sha256.Size:], stripe, salt)
			if err := pass(offset, stripe); err != nil {
				return err
			}
		}
		return nil
	})
}

func build(size int64, salt Digest, fill func(leaves []byte) error) (Tree, error) {
	if size <= 0 || size%BlockSize != 0 || size > MaxDataSize {
		return Tree{}, fmt.Errorf("dm-verity needs whole blocks of %d bytes, up to %d GiB, and got %d bytes", BlockSize, MaxDataSize>>30, size)
	}
	var tree Tree
	var levels [][]byte
	tree.Device, levels = allocate(size / BlockSize)
	// The root hash is the level above the last one, which has a single block.
	levels = append(levels, tree.Root[:])

	if err := fill(levels[0]); err != nil {
		return Tree{}, err
	}
	for i := 1; i < len(levels); i++ {
		hashBlocks(levels[i], levels[i-1], salt)
	}
	writeSuperblock(tree.Device, size, salt, tree.Root)
	return tree, nil
}

// TreeSize is how much of a hash device the tree for so many bytes of data takes.
func TreeSize(dataSize int64) int64 {
	_, size := levelSizes(dataSize / BlockSize)
	return size
}

func levelSizes(dataBlocks int64) (sizes []int64, end int64) {
	end = BlockSize
	for blocks := dataBlocks; blocks > 1; {
		blocks = (blocks + digestsPerBlock - 1) / digestsPerBlock
		sizes = append(sizes, blocks*BlockSize)
		end += blocks * BlockSize
	}
	return sizes, end
}

// allocate returns an empty hash device and its levels, from the leaves up.
func allocate(dataBlocks int64) (device []byte, levels [][]byte) {
	sizes, end := levelSizes(dataBlocks)
	device = make([]byte, end)
	for _, size := range sizes {
		levels = append(levels, device[end-size:end])
		end -= size
	}
	return device, levels
}

func hashData(ctx context.Context, leaves []byte, data io.ReaderAt, size int64, salt Digest, hashed func(int64)) error {
	group, ctx := errgroup.WithContext(ctx)
	workers := int64(runtime.GOMAXPROCS(0))
	for worker := range workers {
		group.Go(func() error {
			buf := make([]byte, stripeSize)
			for offset := worker * stripeSize; offset < size; offset += workers * stripeSize {
				if err := ctx.Err(); err != nil {
					return err
				}
				stripe := buf[:min(stripeSize, size-offset)]
				if err := sparse.ReadFull(data, stripe, offset); err != nil {
					return err
				}
				hashBlocks(leaves[offset/BlockSize*sha256.Size:], stripe, salt)
				hashed(int64(len(stripe)))
			}
			return nil
		})
	}
	return group.Wait()
}

func hashBlocks(digests, blocks []byte, salt Digest) {
	h := sha256.New()
	for i := range len(blocks) / BlockSize {
		h.Reset()
		h.Write(salt[:])
		h.Write(blocks[i*BlockSize:][:BlockSize])
		h.Sum(digests[i*sha256.Size:][:0])
	}
}
