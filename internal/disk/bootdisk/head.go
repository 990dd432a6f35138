// Package bootdisk composes the disk that a node boots from, for the builder and the installer
// alike, and tells what a disk holds. docs/image-format.md describes the formats.
package bootdisk

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/installer"
)

const (
	rootFileMagic   = "IMGCTLRF"
	rootFileVersion = 1
	// MaxUKISize lets the ESP hold a UKI for each slot, with room for the loader and the FAT.
	MaxUKISize  = (disk.ESPSize - 64*disk.MiB) / 2
	maxHeadSize = MaxUKISize + 16*disk.MiB
)

// ErrBadRootFile is a root file that was read without a fault, and is not the pinned one.
var ErrBadRootFile = errors.New("the root file is damaged or belongs to another image")

// Head is all that decides a disk's bytes but the root filesystem, which follows it in a root file.
type Head struct {
	Image          imagemeta.Image
	RootHash, Salt verity.Digest
	RootSize       int64
	// Loader is systemd-boot.
	Loader, UKI []byte
	BIOS        BIOS
}

// BIOS is a boot loader for a legacy BIOS. The zero value is none.
type BIOS struct {
	// BootSector is the code in the MBR. It loads Core, which starts the BIOS boot partition.
	BootSector, Core []byte
}

// preamble starts a root file. The head's parts follow it, then zeros up to a whole block.
type preamble struct {
	Magic          [8]byte
	Version        uint32
	PartSizes      [5]uint32
	RootSize       int64
	RootHash, Salt verity.Digest
}

func (p preamble) headSize() int64 {
	size := int64(binary.Size(p))
	for _, part := range p.PartSizes {
		size += int64(part)
	}
	return (size + verity.BlockSize - 1) / verity.BlockSize * verity.BlockSize
}

// head cuts up what follows the preamble. Only the image document can be at fault.
func (p preamble) head(rest []byte) (Head, error) {
	h := Head{RootHash: p.RootHash, Salt: p.Salt, RootSize: p.RootSize}
	var document []byte
	for i, part := range h.parts(&document) {
		*part, rest = rest[:p.PartSizes[i]], rest[p.PartSizes[i]:]
	}
	err := json.Unmarshal(document, &h.Image)
	return h, err
}

func (h *Head) parts(document *[]byte) [5]*[]byte {
	return [...]*[]byte{document, &h.Loader, &h.BIOS.BootSector, &h.BIOS.Core, &h.UKI}
}

// Encode returns the start of the image's root file, which shares the head's memory, and the pin that names it.
func (h Head) Encode() (sparse.Sized, installer.Pin, error) {
	document, err := json.Marshal(h.Image)
	if err != nil {
		return nil, installer.Pin{}, err
	}
	p := preamble{Magic: [8]byte([]byte(rootFileMagic)), Version: rootFileVersion, RootSize: h.RootSize, RootHash: h.RootHash, Salt: h.Salt}
	for i, part := range h.parts(&document) {
		p.PartSizes[i] = uint32(len(*part))
	}
	start, err := binary.Append(nil, binary.LittleEndian, p)
	if err != nil {
		return nil, installer.Pin{}, err
	}
	encoded, at := sparse.NewDisk(p.headSize()), int64(len(start))
	encoded.Place(0, bytes.NewReader(start))
	for _, part := range h.parts(&document) {
		encoded.Place(at, bytes.NewReader(*part))
		at += int64(len(*part))
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, io.NewSectionReader(encoded, 0, encoded.Size())); err != nil {
		return nil, installer.Pin{}, err
	}
	return encoded, installer.Pin{
		APIVersion: installer.APIVersion,
		RootHash:   h.RootHash.String(),
		Head:       hex.EncodeToString(digest.Sum(nil)),
		RootName:   h.Image.Stem() + ".root",
		SlotSize:   h.Image.SlotSize,
	}, nil
}

// readHead believes nothing but the head's size until the head has matched the pin.
func readHead(rootFile io.Reader, pin installer.Pin) (Head, error) {
	digest := sha256.New()
	hashed := io.TeeReader(rootFile, digest)
	var p preamble
	if err := binary.Read(hashed, binary.LittleEndian, &p); err != nil {
		return Head{}, readFault(err)
	}
	switch {
	case string(p.Magic[:]) != rootFileMagic:
		return Head{}, badRootFile("it does not start as a root file does")
	case p.Version != rootFileVersion:
		return Head{}, badRootFile("its format has version %d and this installer reads %d", p.Version, rootFileVersion)
	case p.RootHash.String() != pin.RootHash:
		return Head{}, badRootFile("its root hash is %s and this installer's is %s", p.RootHash, pin.RootHash)
	case p.headSize() > maxHeadSize:
		return Head{}, badRootFile("its head claims %d bytes", p.headSize())
	}
	rest := make([]byte, p.headSize()-int64(binary.Size(p)))
	if _, err := io.ReadFull(hashed, rest); err != nil {
		return Head{}, readFault(err)
	}
	if hex.EncodeToString(digest.Sum(nil)) != pin.Head {
		return Head{}, badRootFile("its boot files do not have the SHA-256 that this installer was built with")
	}

	h, err := p.head(rest)
	if err != nil {
		return Head{}, badRootFile("its image document: %v", err)
	}
	if h.Image.SlotSize != pin.SlotSize || h.RootSize > pin.SlotSize {
		return Head{}, badRootFile("it is not made for slots of %d bytes", pin.SlotSize)
	}
	return h, nil
}

func badRootFile(format string, args ...any) error {
	return fmt.Errorf("%w: %s; use the root file from the same build as the installer", ErrBadRootFile, fmt.Sprintf(format, args...))
}

// readFault keeps an early end apart from ErrBadRootFile, because a download that broke off looks the same.
func readFault(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the root file ends early (%w): fetch or copy it again", io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("reading the root file: %w", err)
}
