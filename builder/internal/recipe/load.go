package recipe

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/profiles"
)

// Load reads the recipes of a profile's image.
func Load(profile *profiles.Profile) (*Book, error) {
	book, parts, err := load(profile.Arch, profile.Bakes)
	if err != nil {
		return nil, err
	}
	var upstream map[string]published
	if err := decode(book.Arch, "published.yaml", &upstream); err != nil {
		return nil, err
	}
	choices := map[string]bool{}
	for name, p := range parts {
		choices[name] = p.Release != nil
	}
	if profile.Origin == profiles.OriginRelease {
		for name, entry := range upstream {
			choices[name] = entry.Minimum != ""
		}
		isUnbaked := func(name string) bool { _, isPart := parts[name]; return isPart && !profile.Bakes(name) }
		if err := book.takePublished(upstream, profile, isUnbaked); err != nil {
			return nil, err
		}
	}
	return book, book.chooseVersions(choices, profile)
}

// LoadShared reads the recipes that the shared lock pins: those of every part, less the releases.
func LoadShared(arch string) (*Book, error) {
	book, _, err := load(arch, func(string) bool { return true })
	if err == nil {
		book.Releases = nil
	}
	return book, err
}

func load(archName string, bakes func(part string) bool) (*Book, map[string]part, error) {
	arch, err := readArch(archName)
	if err != nil {
		return nil, nil, err
	}
	parts, err := readParts(arch)
	if err != nil {
		return nil, nil, err
	}
	book, err := assemble(arch, parts, bakes)
	return book, parts, err
}

func assemble(arch Arch, parts map[string]part, bakes func(part string) bool) (*Book, error) {
	book := Book{Arch: arch}
	err := errors.Join(
		decode(arch, "packages.yaml", &book.Packages), decode(arch, "components.yaml", &book.Sources),
		decode(arch, "containers.yaml", &book.Containers), decode(arch, "root.yaml", &book.Root),
		decode(arch, "initrd.yaml", &book.Initrd), decode(arch, "installer.yaml", &book.Installer))
	if err != nil {
		return nil, err
	}
	book.addArch()
	if err := book.addParts(parts, bakes); err != nil {
		return nil, err
	}
	for name, component := range book.Sources.Components {
		if component.Like != "" {
			model := book.Sources.Components[component.Like]
			component.Module, component.Version, component.Tags, component.Stamps = model.Module, model.Version, model.Tags, model.Stamps
		}
		if component.Main != "" {
			if component.MainSource, err = mainSource(component.Main); err != nil {
				return nil, err
			}
		}
		component.WrapperSources, component.StandInSources = map[string][]byte{}, map[string][]byte{}
		for dir := range component.Wrappers {
			if component.WrapperSources[dir], err = mainSource(dir); err != nil {
				return nil, err
			}
		}
		for module, dir := range component.StandIns {
			if component.StandInSources[module], err = mainSource(dir); err != nil {
				return nil, err
			}
		}
		book.Sources.Components[name] = component
	}
	for name, container := range book.Containers {
		if container.TagWith != "" {
			model := book.Containers[container.TagWith]
			container.Version, container.Tag = model.Version, model.Tag
			book.Containers[name] = container
		}
	}
	book.Installer.Firmware = book.Root.Firmware
	return &book, errors.Join(book.Root.addFolder("root"), book.Initrd.addFolder("initrd"), book.Installer.addFolder("installer"))
}

func decode[T any](arch Arch, name string, into *T) error {
	data, err := images.Files.ReadFile(name)
	if err == nil {
		err = yaml.UnmarshalWithOptions([]byte(strings.NewReplacer("$arch", arch.Name, "$triple", arch.Triple).Replace(string(data))), into, yaml.Strict())
	}
	if err != nil {
		return fmt.Errorf("recipe %s: %w", name, err)
	}
	return nil
}

// addFolder adds the files of a folder in package images.
func (a *Additions) addFolder(name string) error {
	folder, err := fs.Sub(images.Files, name)
	a.Files = append(a.Files, folder)
	return err
}
