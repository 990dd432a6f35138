package recipe

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/profiles"
)

// Kubernetes names the component, or the release, whose version the profile decides.
const Kubernetes = "kubernetes"

// published is an entry of published.yaml.
type published struct {
	Release  `yaml:",inline"`
	Replaces []string `yaml:"replaces"`
}

// Patch returns the version of Kubernetes that a new lock of the profile gets.
func (s Sources) Patch(profile *profiles.Profile) (string, error) {
	tested, asked := map[string]string{}, "v"+profile.Kubernetes
	for _, version := range append([]string{s.Components[Kubernetes].Version}, s.OlderKubernetes...) {
		tested[semver.MajorMinor(version)[1:]] = version
	}
	patch, known := tested[strings.TrimPrefix(semver.MajorMinor(asked), "v")]
	switch {
	case !known:
		return "", invalid.Errorf("profile %s asks for Kubernetes %s, and this imgctl builds %s: set kubernetes to one of those, or to one of their patches",
			profile.Name, profile.Kubernetes, strings.Join(slices.Sorted(maps.Keys(tested)), " and "))
	case asked == semver.MajorMinor(asked):
		return patch, nil
	}
	return asked, nil
}

// takePublished puts releases in the place of the components that upstream publishes.
func (b *Book) takePublished(all map[string]published, profile *profiles.Profile, isUnbaked func(part string) bool) error {
	patch, err := b.Sources.Patch(profile)
	if err != nil {
		return err
	}
	for name, entry := range all {
		component, baked := b.Sources.Components[entry.Replaces[0]]
		if !baked {
			continue
		}
		release := entry.Release
		release.Version, release.Module = cmp.Or(release.Version, component.Version), component.Module
		if name == Kubernetes {
			release.Version, release.Chosen, release.Minor = patch, patch == "v"+profile.Kubernetes, semver.MajorMinor(patch)
		}
		maps.DeleteFunc(release.Keys, func(_, key string) bool { return isUnbaked(key) })
		for _, file := range release.Files {
			maps.DeleteFunc(file.Programs, func(path, _ string) bool { return b.Root.Programs[path]+b.Root.Links[path] == "" })
			for path := range file.Programs {
				delete(b.Root.Links, path)
			}
		}
		b.Releases[name] = release
		b.drop(entry.Replaces, slices.Collect(maps.Values(release.Keys)))
	}
	return nil
}

// drop removes components with all that is made of them, and some container images besides.
func (b *Book) drop(components, containers []string) {
	isDropped := func(from string) bool {
		component, _, _ := strings.Cut(from, "/")
		return slices.Contains(components, component)
	}
	maps.DeleteFunc(b.Sources.Components, func(name string, _ Component) bool { return isDropped(name) })
	for _, paths := range []map[string]string{b.Root.Programs, b.Root.Copy} {
		maps.DeleteFunc(paths, func(_, from string) bool { return isDropped(from) })
	}
	for name, container := range b.Containers {
		if slices.Contains(containers, name) || slices.ContainsFunc(slices.Collect(maps.Values(container.Programs)), isDropped) {
			delete(b.Containers, name)
			delete(b.Packages.Sets, container.Packages)
		}
	}
}
