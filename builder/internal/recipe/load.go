package recipe

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/goccy/go-yaml"

	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/profiles"
)

// Load reads the recipes of a profile's image.
func Load(profile *profiles.Profile) (*Book, error) {
	parts, err := readParts()
	if err != nil {
		return nil, err
	}
	book, err := load(parts, profile.Bakes)
	if err != nil {
		return nil, err
	}
	return book, book.chooseVersions(parts, profile)
}

// LoadShared reads the recipes that the shared lock pins: those of every part, less the releases.
func LoadShared() (*Book, error) {
	parts, err := readParts()
	if err != nil {
		return nil, err
	}
	book, err := load(parts, func(string) bool { return true })
	if err == nil {
		book.Releases = nil
	}
	return book, err
}

func load(parts map[string]part, bakes func(part string) bool) (*Book, error) {
	var book Book
	err := errors.Join(
		decode("packages.yaml", &book.Packages), decode("components.yaml", &book.Sources),
		decode("containers.yaml", &book.Containers), decode("root.yaml", &book.Root),
		decode("initrd.yaml", &book.Initrd), decode("installer.yaml", &book.Installer))
	if err != nil {
		return nil, err
	}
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
		component.StandInSources = map[string][]byte{}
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

func decode[T any](name string, into *T) error {
	data, err := images.Files.ReadFile(name)
	if err == nil {
		err = yaml.UnmarshalWithOptions(data, into, yaml.Strict())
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
