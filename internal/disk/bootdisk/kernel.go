package bootdisk

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/disk/esp"
	"github.com/imgctl/imgctl/internal/disk/grubcfg"
	"github.com/imgctl/imgctl/internal/disk/uki"
)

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
