package profiles

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

const defaultFileMode = 0o644

// layer is one profile file as written, without what it extends.
type layer struct {
	APIVersion  string            `yaml:"apiVersion"`
	Kind        string            `yaml:"kind"`
	Name        string            `yaml:"name"`
	Description string            `yaml:"description"`
	Extends     string            `yaml:"extends"`
	Kubernetes  string            `yaml:"kubernetes"`
	Origin      string            `yaml:"origin"`
	Components  []string          `yaml:"components"`
	Versions    map[string]string `yaml:"versions"`
	Packages    []string          `yaml:"packages"`
	Kernel      struct {
		Args    []string `yaml:"args"`
		Modules []string `yaml:"modules"`
	} `yaml:"kernel"`
	Files    []fileEntry    `yaml:"files"`
	Butane   []string       `yaml:"butane"`
	Images   []string       `yaml:"images"`
	Charts   []string       `yaml:"charts"`
	Binaries []Binary       `yaml:"binaries"`
	SlotSize *yamlfile.Size `yaml:"slotSize"`
	Defaults struct {
		CNI struct {
			Provider             string      `yaml:"provider"`
			KubeProxyReplacement *bool       `yaml:"kubeProxyReplacement"`
			Custom               customEntry `yaml:"custom"`
		} `yaml:"cni"`
	} `yaml:"defaults"`

	// path is absolute, or empty for a shipped profile.
	path string
}

type fileEntry struct {
	Source string         `yaml:"source"`
	Path   string         `yaml:"path"`
	Mode   *yamlfile.Mode `yaml:"mode"`
}

// mergeInto turns p, which the layer extends, into the layer's own profile.
func (l *layer) mergeInto(p *Profile) {
	if p.Path != "" {
		p.Parents = slices.Insert(p.Parents, 0, p.Path)
	}
	p.Name, p.Description, p.Path = l.Name, l.Description, l.path
	p.Kubernetes = cmp.Or(strings.TrimPrefix(l.Kubernetes, "v"), p.Kubernetes)
	p.Origin = cmp.Or(l.Origin, p.Origin)
	p.Components = union(p.Components, l.Components)
	p.Packages = union(p.Packages, l.Packages)
	p.Kernel.Args = addArgs(p.Kernel.Args, l.Kernel.Args)
	p.Kernel.Modules = union(p.Kernel.Modules, l.Kernel.Modules)
	for _, entry := range l.Files {
		file := File{Source: l.locate(entry.Source), Path: entry.Path, Mode: defaultFileMode}
		if entry.Mode != nil {
			file.Mode = entry.Mode.FileMode()
		}
		p.Files = slices.DeleteFunc(p.Files, func(earlier File) bool { return earlier.Path == file.Path })
		p.Files = append(p.Files, file)
	}
	p.Butane = union(p.Butane, l.locateAll(l.Butane))
	l.addDownloads(p)
	l.addImages(p)
	l.addVersions(p)
	if l.SlotSize != nil {
		p.SlotSize = int64(*l.SlotSize)
	}
	p.Defaults.CNI = l.cniOver(p.Defaults.CNI)
	p.CustomCNI = l.customOver(p.CustomCNI, p.Defaults.CNI.Provider)
}

// cniOver lays the layer's defaults over those that it inherits. Replacing kube-proxy is a setting of
// one provider, so another does not inherit it.
func (l *layer) cniOver(cni CNI) CNI {
	own := l.Defaults.CNI
	if own.Provider != "" && own.Provider != cni.Provider {
		cni = CNI{Provider: own.Provider}
	}
	if own.KubeProxyReplacement != nil {
		cni.KubeProxyReplacement = *own.KubeProxyReplacement
	}
	return cni
}

func (l *layer) locate(ref string) string {
	return yamlfile.Locate(filepath.Dir(l.path), ref)
}

func (l *layer) locateAll(refs []string) (paths []string) {
	for _, ref := range refs {
		paths = append(paths, l.locate(ref))
	}
	return paths
}

func union(inherited, own []string) []string {
	for _, name := range own {
		if !slices.Contains(inherited, name) {
			inherited = append(inherited, name)
		}
	}
	return inherited
}

// addArgs keeps repeats, which matter to the kernel: each hugepages= belongs to the hugepagesz=
// before it. Only a list that restates all it inherits, as a printed profile does, is not doubled.
func addArgs(inherited, own []string) []string {
	if len(own) >= len(inherited) && slices.Equal(own[:len(inherited)], inherited) {
		own = own[len(inherited):]
	}
	return append(inherited, own...)
}
