package recipe

import (
	"maps"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/invalid"
)

// HostArch is the architecture of the machines that build, and by default that of images.
const HostArch = "amd64"

// Arch is an entry of arches.yaml.
type Arch struct {
	Name       string              `yaml:"-"`
	Triple     string              `yaml:"triple"`
	EFI        string              `yaml:"efi"`
	Sets       map[string][]string `yaml:"sets"`
	BootCode   []string            `yaml:"bootCode"`
	KernelArgs []string            `yaml:"kernelArgs"`
}

// HasBIOS reports whether its machines may have a legacy BIOS, and take microcode from the initrd.
func (a Arch) HasBIOS() bool { return a.Name == "amd64" }

// Arches lists the architectures that images can have.
func Arches() ([]string, error) {
	var all map[string]Arch
	err := decode(Arch{}, "arches.yaml", &all)
	return slices.Sorted(maps.Keys(all)), err
}

func readArch(name string) (Arch, error) {
	var all map[string]Arch
	if err := decode(Arch{}, "arches.yaml", &all); err != nil {
		return Arch{}, err
	}
	if name == "" {
		name = HostArch
	}
	arch, known := all[name]
	if !known {
		return arch, invalid.Errorf("there is no architecture %q: use %s", name, strings.Join(slices.Sorted(maps.Keys(all)), " or "))
	}
	arch.Name = name
	return arch, nil
}

func (b *Book) addArch() {
	for set, names := range b.Arch.Sets {
		b.Packages.Sets[set] = append(b.Packages.Sets[set], names...)
	}
	b.Root.KernelArgs = append(b.Root.KernelArgs, b.Arch.KernelArgs...)
	b.Installer.KernelArgs = append(b.Installer.KernelArgs, b.Arch.KernelArgs...)
}

// RunsOnHost reports whether a set's packages are for the machine that builds.
func RunsOnHost(set string) bool {
	return slices.Contains([]string{ToolsSet, MediaSet, CompilerSet, VMSet}, set)
}

// HostPackage is what a lock calls a package of the host's.
func (a Arch) HostPackage(name string) string {
	if a.Name == HostArch {
		return name
	}
	return name + ":" + HostArch
}
