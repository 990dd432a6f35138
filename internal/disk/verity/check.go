package verity

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// DataSize returns how many bytes of data a hash device covers, going by its superblock.
func DataSize(hash sparse.Sized, root Digest) (int64, error) {
	size, _, err := ReadSuperblock(hash, root)
	return size, err
}

// ReadSuperblock returns the size of the data that a hash device covers, and its salt.
func ReadSuperblock(hash sparse.Sized, root Digest) (dataSize int64, salt Digest, err error) {
	block := make([]byte, BlockSize)
	if err := sparse.ReadFull(hash, block, 0); err != nil {
		return 0, Digest{}, fmt.Errorf("reading the hash tree: %w", err)
	}
	return parseSuperblock(block, root)
}

// Check hashes the data again and compares the result with a root hash and a hash device. It
// returns how many bytes of each device are in use.
func Check(ctx context.Context, data, hash sparse.Sized, root Digest) (dataSize, hashSize int64, err error) {
	dataSize, salt, err := ReadSuperblock(hash, root)
	if err != nil {
		return 0, 0, err
	}
	if dataSize > data.Size() {
		return 0, 0, errors.New("the hash tree covers more than the root partition holds")
	}
	tree, err := Build(ctx, data, dataSize, salt, func(int64) {})
	if err != nil {
		return 0, 0, fmt.Errorf("reading the root filesystem: %w", err)
	}
	stored := make([]byte, len(tree.Device))
	if err := sparse.ReadFull(hash, stored, 0); err != nil {
		return 0, 0, fmt.Errorf("reading the hash tree: %w", err)
	}
	switch {
	case tree.Root != root && topMatches(stored, salt, root):
		return 0, 0, errors.New("the root filesystem does not match its root hash")
	case tree.Root != root || !bytes.Equal(stored, tree.Device):
		return 0, 0, errors.New("the hash tree does not match the root hash")
	}
	return dataSize, int64(len(stored)), nil
}

// topMatches tells damaged data from a damaged salt, which changes the computed root hash too.
func topMatches(device []byte, salt, root Digest) bool {
	if len(device) == BlockSize {
		return true
	}
	var top Digest
	hashBlocks(top[:], device[BlockSize:2*BlockSize], salt)
	return top == root
}
