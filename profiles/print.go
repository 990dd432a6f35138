package profiles

import (
	"encoding/json"
	"slices"

	"github.com/goccy/go-yaml"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// printed is a resolved profile in the form of a profile's file.
type printed struct {
	APIVersion  string            `json:"apiVersion"`
	Kind        string            `json:"kind"`
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Extends     string            `json:"extends"`
	Kubernetes  string            `json:"kubernetes"`
	Origin      string            `json:"origin"`
	Components  []string          `json:"components"`
	Versions    map[string]string `json:"versions,omitempty"`
	Packages    []string          `json:"packages"`
	Kernel      struct {
		Args    []string `json:"args"`
		Modules []string `json:"modules"`
	} `json:"kernel"`
	Files    []printedFile `json:"files"`
	Butane   []string      `json:"butane,omitempty"`
	Images   []string      `json:"images,omitempty"`
	Charts   []string      `json:"charts,omitempty"`
	Binaries []Binary      `json:"binaries,omitempty"`
	SlotSize string        `json:"slotSize"`
	Defaults struct {
		CNI struct {
			Provider             string         `json:"provider"`
			KubeProxyReplacement bool           `json:"kubeProxyReplacement"`
			Custom               *printedCustom `json:"custom,omitempty"`
		} `json:"cni"`
	} `json:"defaults"`
}

type printedFile struct {
	Source string `json:"source"`
	Path   string `json:"path"`
	Mode   string `json:"mode"`
}

type printedCustom struct {
	Manifests []string      `json:"manifests,omitempty"`
	Chart     *printedChart `json:"chart,omitempty"`
}

type printedChart struct {
	Path   string          `json:"path"`
	Values json.RawMessage `json:"values,omitempty"`
}

// YAML returns the profile as one file that loads as the same profile from any folder.
func (p *Profile) YAML() ([]byte, error) {
	return yaml.MarshalWithOptions(p.printed(), yaml.IndentSequence(true), yaml.UseJSONMarshaler())
}

// JSON is YAML in JSON's syntax.
func (p *Profile) JSON() ([]byte, error) {
	data, err := json.MarshalIndent(p.printed(), "", "  ")
	return append(data, '\n'), err
}

// printed leaves no list nil, so that JSON has [] and not null.
func (p *Profile) printed() printed {
	out := printed{
		APIVersion:  APIVersion,
		Kind:        Kind,
		Name:        p.Name,
		Description: p.Description,
		Extends:     p.Base,
		Kubernetes:  p.Kubernetes,
		Origin:      p.Origin,
		Components:  append([]string{}, p.Components...),
		Packages:    append([]string{}, p.Packages...),
		Files:       []printedFile{},
		Butane:      p.Butane,
		Versions:    p.Versions,
		Images:      slices.Concat(p.Images, p.ImageFiles),
		Charts:      slices.Concat(p.Charts, p.ChartURLs),
		Binaries:    p.Binaries,
		SlotSize:    yamlfile.Size(p.SlotSize).String(),
	}
	out.Kernel.Args = append([]string{}, p.Kernel.Args...)
	out.Kernel.Modules = append([]string{}, p.Kernel.Modules...)
	out.Defaults.CNI.Provider, out.Defaults.CNI.KubeProxyReplacement = p.Defaults.CNI.Provider, p.Defaults.CNI.KubeProxyReplacement
	if custom := p.CustomCNI; p.HasCustomCNI() {
		out.Defaults.CNI.Custom = &printedCustom{Manifests: custom.Manifests}
		if custom.Chart != "" {
			out.Defaults.CNI.Custom.Chart = &printedChart{Path: custom.Chart, Values: custom.Values}
		}
	}
	for _, file := range p.Files {
		out.Files = append(out.Files, printedFile{Source: file.Source, Path: file.Path, Mode: yamlfile.ModeOf(file.Mode).String()})
	}
	return out
}
