package uki

import (
	"debug/pe"
	"fmt"
	"io"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

// The sections that imgctl reads back.
const (
	LinuxSection   = ".linux"
	InitrdSection  = ".initrd"
	CmdlineSection = ".cmdline"
)

// maxTextSize bounds what a damaged header can make ReadText allocate.
const maxTextSize = 16 << 20

// NoSection is the error for a section of that name that is absent, rather than damaged.
type NoSection string

func (name NoSection) Error() string { return "no " + string(name) + " section" }

// Locate returns where a section's data lies in a UKI.
func Locate(image io.ReaderAt, name string) (disk.Extent, error) {
	f, err := pe.NewFile(image)
	if err != nil {
		return disk.Extent{}, fmt.Errorf("not an EFI program: %w", err)
	}
	s := f.Section(name)
	switch {
	case s == nil:
		return disk.Extent{}, NoSection(name)
	case s.VirtualSize > s.Size:
		return disk.Extent{}, fmt.Errorf("section %s claims %d bytes and has %d", name, s.VirtualSize, s.Size)
	}
	return disk.Extent{Offset: int64(s.Offset), Size: int64(s.VirtualSize)}, nil
}

// Read returns a section of a UKI.
func Read(image sparse.Sized, name string) ([]byte, error) { return read(image, name, image.Size()) }

// ReadText returns one of a UKI's small sections, without reading the kernel or the initrd.
func ReadText(image io.ReaderAt, name string) ([]byte, error) { return read(image, name, maxTextSize) }

func read(image io.ReaderAt, name string, limit int64) ([]byte, error) {
	at, err := Locate(image, name)
	if err != nil {
		return nil, err
	}
	if at.Size > limit {
		return nil, fmt.Errorf("section %s claims %d bytes", name, at.Size)
	}
	data := make([]byte, at.Size)
	if err := sparse.ReadFull(image, data, at.Offset); err != nil {
		return nil, fmt.Errorf("section %s: %w", name, err)
	}
	return data, nil
}

// Arch returns the GOARCH that an EFI program runs on.
func Arch(program []byte) (string, error) {
	h, err := parseHeaders(program)
	if err != nil {
		return "", err
	}
	switch h.file.Machine {
	case pe.IMAGE_FILE_MACHINE_AMD64:
		return "amd64", nil
	case pe.IMAGE_FILE_MACHINE_ARM64:
		return "arm64", nil
	}
	return "", fmt.Errorf("unknown machine type %#x", h.file.Machine)
}
