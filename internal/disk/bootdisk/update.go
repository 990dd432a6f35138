package bootdisk

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/invalid"
)

// ErrNotUpdate is a file of another format.
var ErrNotUpdate = errors.New("it is not an update file")

// ReadUpdate checks the head of an update file, which is a root file followed by the SHA-256 of its
// head. It returns the root filesystem unread.
func ReadUpdate(file sparse.Sized) (Head, sparse.Sized, error) {
	const makeOne = "make one with 'imgctl build --format update'"
	var p preamble
	start := make([]byte, binary.Size(p))
	if err := sparse.ReadFull(file, start[:min(int64(len(start)), file.Size())], 0); err != nil {
		return Head{}, nil, err
	}
	_, _ = binary.Decode(start, binary.LittleEndian, &p) // It has the size.
	end := p.headSize() + p.RootSize
	switch {
	case string(p.Magic[:]) != rootFileMagic:
		return Head{}, nil, invalid.Errorf("%w; %s", ErrNotUpdate, makeOne)
	case file.Size() < int64(len(start)):
		return Head{}, nil, badUpdate("truncated: it has %d bytes", file.Size())
	case p.Version != rootFileVersion:
		return Head{}, nil, invalid.Errorf("the update file's format has version %d and this imgctl reads %d; use the imgctl that built it", p.Version, rootFileVersion)
	case p.headSize() > maxHeadSize || p.RootSize <= 0 || p.RootSize > verity.MaxDataSize:
		return Head{}, nil, badUpdate("damaged: it claims a head of %d bytes and a root of %d", p.headSize(), p.RootSize)
	case file.Size() == end:
		return Head{}, nil, invalid.Errorf("%w but an installer's root file; %s", ErrNotUpdate, makeOne)
	case file.Size() < end+sha256.Size:
		return Head{}, nil, badUpdate("truncated: it has %d bytes of %d", file.Size(), end+sha256.Size)
	case file.Size() > end+sha256.Size:
		return Head{}, nil, badUpdate("damaged: it has %d bytes and should have %d", file.Size(), end+sha256.Size)
	}

	var want [sha256.Size]byte
	encoded := make([]byte, p.headSize())
	if err := errors.Join(sparse.ReadFull(file, encoded, 0), sparse.ReadFull(file, want[:], end)); err != nil {
		return Head{}, nil, err
	}
	if sha256.Sum256(encoded) != want {
		return Head{}, nil, badUpdate("damaged: its boot files do not match their SHA-256")
	}
	h, err := p.head(encoded[len(start):])
	if err != nil {
		return Head{}, nil, badUpdate("damaged: its image document: %v", err)
	}
	return h, io.NewSectionReader(file, p.headSize(), p.RootSize), nil
}

func badUpdate(format string, args ...any) error {
	return invalid.Errorf("the update file is %s; copy or build it again", fmt.Sprintf(format, args...))
}
