package bootdisk

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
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

// Kernel is what kexec needs.
type Kernel struct {
	Linux, Initrd []byte
	CommandLine   string
}

// NextKernel returns what GRUB would boot: a trial, which it uses up, the default, or else any UKI.
func NextKernel(t Target) (Kernel, error) {
	volume, err := openESP(t)
	if err != nil {
		return Kernel{}, err
	}
	files, err := esp.ReadDir(volume, grubcfg.UKIDir)
	if err != nil {
		return Kernel{}, fmt.Errorf("EFI system partition: %w", err)
	}
	env := takeEnv(t, volume)
	names := slices.Sorted(maps.Keys(files))
	var faults []error
	for _, entry := range []string{env.Trial, env.Default, "imgctl_"} {
		for _, name := range names {
			if entry == "" || !strings.HasPrefix(name, entry) || !strings.HasSuffix(name, ".efi") {
				continue
			}
			kernel, err := readKernel(files[name])
			if err == nil {
				return kernel, nil
			}
			faults = append(faults, fmt.Errorf("%s: %w", name, err))
		}
	}
	return Kernel{}, errors.Join(append(faults, errors.New("no image on the disk boots: install it again"))...)
}

// takeEnv names a trial only once it is struck out on the disk. Like GRUB, it goes on after any fault.
func takeEnv(t Target, volume *io.SectionReader) grubcfg.Env {
	const maxEnvSize = 64 << 10
	file, err := esp.Open(volume, grubcfg.EnvPath)
	if err != nil || file.Size() > maxEnvSize {
		return grubcfg.Env{}
	}
	block, err := file.Bytes()
	if err != nil {
		return grubcfg.Env{}
	}
	env, _ := grubcfg.ParseEnv(block) // Damage leaves it empty.
	if env.Trial != "" {
		if file.Overwrite(io.NewOffsetWriter(t, fixed.ESP.Offset), grubcfg.WithoutTrial(block)) != nil || t.Sync() != nil {
			env.Trial = ""
		}
	}
	return env
}

func readKernel(image esp.Stored) (k Kernel, err error) {
	commandLine, err := uki.ReadText(image, uki.CmdlineSection)
	if err != nil {
		return k, err
	}
	k.CommandLine = string(commandLine)
	if k.Linux, err = uki.Read(image, uki.LinuxSection); err != nil {
		return k, err
	}
	k.Initrd, err = uki.Read(image, uki.InitrdSection)
	return k, err
}
