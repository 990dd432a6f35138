// Package recipe reads the recipes in package images. The files there explain each field.
package recipe

import (
	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/profiles"
)

// CertificatesPath is where programs look for the trusted CAs.
const CertificatesPath = "/etc/ssl/certs/ca-certificates.crt"

// FirmwareDir holds what Root.Firmware names.
const FirmwareDir = "/usr/lib/firmware/"

// The package sets that are not a container image's.
const (
	RootSet     = "root"
	FirmwareSet = "firmware"
	BootSet     = "boot"
	ToolsSet    = "tools"
	MediaSet    = "media"
	CompilerSet = "compiler"
	SysrootSet  = "sysroot"
	VMSet       = "vm"
)

// Book holds all recipes of one profile.
type Book struct {
	Arch       Arch
	Packages   Packages
	Sources    Sources
	Containers map[string]Container
	Root       Root
	Initrd     Initrd
	Installer  Installer
	// Releases, Kernel and Shares are keyed by part. Kernel holds the options that it needs.
	Releases map[string]Release
	Kernel   map[string][]string
	Shares   map[string]profiles.Share
}

// Packages is packages.yaml.
type Packages struct {
	Suite        string              `yaml:"suite"`
	Fingerprints []string            `yaml:"fingerprints"`
	Omit         []string            `yaml:"omit"`
	Sets         map[string][]string `yaml:"sets"`
}

// Sources is components.yaml.
type Sources struct {
	Go              string               `yaml:"go"`
	Components      map[string]Component `yaml:"components"`
	OlderKubernetes []string             `yaml:"olderKubernetes"`
}

// Component says how programs are compiled from a module.
type Component struct {
	Like     string              `yaml:"like"`
	Module   string              `yaml:"module"`
	Version  string              `yaml:"version"`
	Main     string              `yaml:"main"`
	Programs map[string]string   `yaml:"programs"`
	Wrappers map[string][]string `yaml:"wrappers"`
	Omit     []string            `yaml:"omit"`
	StandIns map[string]string   `yaml:"standIns"`
	Tags     []string            `yaml:"tags"`
	Stamps   map[string]string   `yaml:"stamps"`
	Files    []string            `yaml:"files"`
	CGO      bool                `yaml:"cgo"`
	Catalog  []string            `yaml:"catalog"`
	Schema   string              `yaml:"schema"`
	// MainSource is the main.go of the package that Main names.
	MainSource []byte `yaml:"-"`
	// WrapperSources holds the main.go of each of Wrappers.
	WrapperSources map[string][]byte `yaml:"-"`
	// StandInSources holds the main.go of each of StandIns, by the module that it replaces.
	StandInSources map[string][]byte `yaml:"-"`
}

// Cataloger returns the recipe of the program that reports on the component's Catalog. It has the
// component's tags and stamps, so it sees the same code and shares Go's cache with it.
func (c Component) Cataloger(name string) (Component, error) {
	c.Main, c.Programs, c.Wrappers, c.Files = name+"-catalog", map[string]string{name + "-catalog": "."}, nil, nil
	var err error
	c.MainSource, err = mainSource(c.Main)
	return c, err
}

func mainSource(name string) ([]byte, error) {
	return images.Files.ReadFile("_programs/" + name + "/main.go")
}

// Container is an entry of containers.yaml.
type Container struct {
	Additions    `yaml:",inline"`
	Names        []string `yaml:"names"`
	Version      string   `yaml:"version"`
	Tag          string   `yaml:"tag"`
	TagWith      string   `yaml:"tagWith"`
	Packages     string   `yaml:"packages"`
	Keep         []string `yaml:"keep"`
	Applets      []string `yaml:"applets"`
	Certificates bool     `yaml:"certificates"`
	User         string   `yaml:"user"`
	Entrypoint   []string `yaml:"entrypoint"`
	Env          []string `yaml:"env"`
	WorkingDir   string   `yaml:"workingDir"`
}

// Root is root.yaml.
type Root struct {
	Additions `yaml:",inline"`
	Exclude   []string `yaml:"exclude"`
	// Modules are loaded at boot, and SpareModules only when something asks for them.
	Modules      []string `yaml:"-"`
	SpareModules []string `yaml:"-"`
	// Keep maps further package sets to the files that the root takes from them.
	Keep          map[string][]string `yaml:"-"`
	DropModules   []string            `yaml:"dropModules"`
	Firmware      []string            `yaml:"firmware"`
	FirmwareLimit int64               `yaml:"firmwareLimit"`
	KernelArgs    []string            `yaml:"kernelArgs"`
}

// Initrd is initrd.yaml.
type Initrd struct {
	Additions    `yaml:",inline"`
	Keep         []string `yaml:"keep"`
	KeepFromBoot []string `yaml:"keepFromBoot"`
	Modules      []string `yaml:"modules"`
}

// Installer is installer.yaml.
type Installer struct {
	Additions  `yaml:",inline"`
	Modules    []string `yaml:"modules"`
	KernelArgs []string `yaml:"kernelArgs"`
	// Firmware is the root's.
	Firmware []string `yaml:"-"`
}
