package bootdisk

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk/esp"
	"github.com/imgctl/imgctl/internal/disk/grubcfg"
	"github.com/imgctl/imgctl/internal/disk/uki"
	"github.com/imgctl/imgctl/internal/disk/verity"
)

// RootHashArg starts the kernel argument that selects a slot.
const RootHashArg = "roothash="

var errNoESP = errors.New("the disk has no EFI system partition of imgctl's")

// holdsAnImage wants a UKI whose slot has its hash tree. That lies last, so a copy that broke off lacks it.
func holdsAnImage(t Target, table Table, boot Partition) bool {
	files, _ := esp.ReadDir(t.section(boot.Extent), grubcfg.UKIDir) // Damage leaves none.
	for _, file := range files {
		root, ok := RootHashOf(file)
		_, hasRoot := table.find(func(p Partition) bool { return p.UUID == uuid.UUID(root[:16]) })
		hash, hasHash := table.find(func(p Partition) bool { return p.UUID == uuid.UUID(root[16:]) })
		if !ok || !hasRoot || !hasHash {
			continue
		}
		if _, err := verity.DataSize(t.section(hash.Extent), root); err == nil {
			return true
		}
	}
	return false
}

// RootHashOf returns the root hash that a UKI boots, if it names one.
func RootHashOf(image io.ReaderAt) (verity.Digest, bool) {
	commandLine, _ := uki.ReadText(image, uki.CmdlineSection) // Damage leaves it empty.
	for argument := range strings.FieldsSeq(string(commandLine)) {
		if digits, ok := strings.CutPrefix(argument, RootHashArg); ok {
			if root, err := hex.DecodeString(digits); err == nil && len(root) == len(verity.Digest{}) {
				return verity.Digest(root), true
			}
		}
	}
	return verity.Digest{}, false
}

func openESP(t Target) (*io.SectionReader, error) {
	if err := checkSectorSize(t.SectorSize); err != nil {
		return nil, err
	}
	table, err := ReadTable(t.whole(), t.SectorSize)
	if err != nil && !errors.Is(err, ErrNoTable) {
		return nil, err
	}
	if p, ok := table.esp(); ok {
		return t.section(p.Extent), nil
	}
	return nil, errNoESP
}

// StoredConfig returns the config that a disk was installed with, or nil if there is none.
func StoredConfig(t Target) ([]byte, error) {
	var file esp.Stored
	volume, err := openESP(t)
	if err == nil {
		file, err = esp.Open(volume, ConfigPath)
	}
	switch {
	case errors.Is(err, errNoESP), errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("looking for %s on the EFI system partition: %w", ConfigPath, err)
	case file.Size() > MaxConfigSize:
		return nil, fmt.Errorf("%s on the EFI system partition has more than %d MiB: replace it", ConfigPath, MaxConfigSize>>20)
	case file.Size() == 0:
		return nil, nil
	}
	return file.Bytes()
}
