package verity

import (
	"encoding/binary"
	"errors"
)

// superblock is struct verity_sb of cryptsetup's DMVerity format description, up to our salt.
type superblock struct {
	Signature     [8]byte
	Version       uint32
	HashType      uint32
	UUID          [16]byte
	Algorithm     [32]byte
	DataBlockSize uint32
	HashBlockSize uint32
	DataBlocks    int64
	SaltSize      uint16
	_             [6]byte
	Salt          Digest
}

func newSuperblock(dataSize int64, salt, root Digest) superblock {
	sb := superblock{
		Version:       1,
		HashType:      1,
		UUID:          [16]byte(root[16:]),
		DataBlockSize: BlockSize,
		HashBlockSize: BlockSize,
		DataBlocks:    dataSize / BlockSize,
		SaltSize:      uint16(len(salt)),
		Salt:          salt,
	}
	copy(sb.Signature[:], "verity")
	copy(sb.Algorithm[:], "sha256")
	return sb
}

func writeSuperblock(device []byte, dataSize int64, salt, root Digest) {
	// A hash device has at least one block, so there is room.
	_, _ = binary.Encode(device, binary.LittleEndian, newSuperblock(dataSize, salt, root))
}

// parseSuperblock accepts only what Build writes for a root hash.
func parseSuperblock(block []byte, root Digest) (dataSize int64, salt Digest, err error) {
	var sb superblock
	if _, err := binary.Decode(block, binary.LittleEndian, &sb); err != nil {
		return 0, Digest{}, err
	}
	if sb.DataBlocks <= 0 || sb.DataBlocks > MaxDataSize/BlockSize || sb != newSuperblock(sb.DataBlocks*BlockSize, sb.Salt, root) {
		return 0, Digest{}, errors.New("the hash tree's superblock is damaged")
	}
	return sb.DataBlocks * BlockSize, sb.Salt, nil
}
