package recipe

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/profiles"
)

const partsDir = "parts"

// part is a file of partsDir: what the recipes gain when a profile bakes it.
type part struct {
	Needs      []string             `yaml:"needs"`
	Kernel     []string             `yaml:"kernel"`
	Release    *Release             `yaml:"release"`
	Components map[string]Component `yaml:"components"`
	Sets       map[string][]string  `yaml:"sets"`
	Containers map[string]Container `yaml:"containers"`
	Root       struct {
		Programs     map[string]string   `yaml:"programs"`
		Copy         map[string]string   `yaml:"copy"`
		Keep         map[string][]string `yaml:"keep"`
		Enable       map[string][]string `yaml:"enable"`
		Modules      []string            `yaml:"modules"`
		SpareModules []string            `yaml:"spareModules"`
	} `yaml:"root"`
}

func readParts(arch Arch) (map[string]part, error) {
	files, err := fs.Glob(images.Files, partsDir+"/*.yaml")
	if err != nil {
		return nil, err
	}
	parts := map[string]part{}
	for _, file := range files {
		var p part
		if err := decode(arch, file, &p); err != nil {
			return nil, err
		}
		parts[strings.TrimSuffix(path.Base(file), ".yaml")] = p
	}
	return parts, nil
}

func (b *Book) addParts(parts map[string]part, bakes func(part string) bool) error {
	b.Releases, b.Kernel, b.Shares = map[string]Release{}, map[string][]string{}, map[string]profiles.Share{}
	baked := map[string]bool{}
	for name, p := range parts {
		if !bakes(name) {
			continue
		}
		var share profiles.Share
		for _, member := range append([]string{name}, p.Needs...) {
			if needed, ok := parts[member]; !ok || member != name && len(needed.Needs) > 0 {
				return fmt.Errorf("the part %s needs %s, which must be a part that needs no other", name, member)
			}
			baked[member] = true
			share.Sets = append(share.Sets, slices.Sorted(maps.Keys(parts[member].Sets))...)
			share.Components = append(share.Components, slices.Sorted(maps.Keys(parts[member].Components))...)
		}
		if len(share.Sets)+len(share.Components) > 0 {
			b.Shares[name] = share
		}
	}
	for _, name := range slices.Sorted(maps.Keys(baked)) {
		if err := b.addPart(name, parts[name]); err != nil {
			return fmt.Errorf("the part %s: %w", name, err)
		}
	}
	return nil
}

func (b *Book) addPart(name string, p part) error {
	b.Kernel[name] = p.Kernel
	if p.Release != nil {
		b.Releases[name] = *p.Release
	}
	b.Root.Modules = append(b.Root.Modules, p.Root.Modules...)
	b.Root.SpareModules = append(b.Root.SpareModules, p.Root.SpareModules...)
	for target, units := range p.Root.Enable {
		b.Root.Enable[target] = append(b.Root.Enable[target], units...)
	}
	folder := path.Join(partsDir, name)
	if _, err := fs.Stat(images.Files, folder); err == nil {
		if err := b.Root.addFolder(folder); err != nil {
			return err
		}
	}
	return errors.Join(
		add(&b.Sources.Components, p.Components), add(&b.Packages.Sets, p.Sets), add(&b.Containers, p.Containers),
		add(&b.Root.Programs, p.Root.Programs), add(&b.Root.Copy, p.Root.Copy), add(&b.Root.Keep, p.Root.Keep))
}

func add[T any](to *map[string]T, entries map[string]T) error {
	if *to == nil {
		*to = map[string]T{}
	}
	for name, entry := range entries {
		if _, taken := (*to)[name]; taken {
			return fmt.Errorf("another recipe has %s already: rename one", name)
		}
		(*to)[name] = entry
	}
	return nil
}
