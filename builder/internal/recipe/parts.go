package recipe

import (
	"fmt"
	"path"
	"strings"

	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/profiles"
)

const partsDir = "parts"

// part is a file of partsDir: what the recipes gain when a profile bakes it.
type part struct {
	Components map[string]Component `yaml:"components"`
	Sets       map[string][]string  `yaml:"sets"`
	Containers map[string]Container `yaml:"containers"`
	Root       struct {
		Programs map[string]string `yaml:"programs"`
		Copy     map[string]string `yaml:"copy"`
		Modules  []string          `yaml:"modules"`
	} `yaml:"root"`
}

func (b *Book) addParts(profile *profiles.Profile) error {
	files, err := images.Files.ReadDir(partsDir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if !profile.Bakes(strings.TrimSuffix(file.Name(), ".yaml")) {
			continue
		}
		name := path.Join(partsDir, file.Name())
		var p part
		if err := decode(name, &p); err != nil {
			return err
		}
		for _, err := range []error{
			add(&b.Sources.Components, p.Components), add(&b.Packages.Sets, p.Sets), add(&b.Containers, p.Containers),
			add(&b.Root.Programs, p.Root.Programs), add(&b.Root.Copy, p.Root.Copy),
		} {
			if err != nil {
				return fmt.Errorf("recipe %s: %w", name, err)
			}
		}
		b.Root.Modules = append(b.Root.Modules, p.Root.Modules...)
	}
	return nil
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
