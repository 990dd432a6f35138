// Package locking pins a profile's inputs, and tells when a lock no longer fits.
package locking

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/mod/semver"

	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/profiles"
)

const kubernetes = recipe.Kubernetes

// wantedSets returns the packages that the recipes and the profile ask for, sorted.
func wantedSets(book *recipe.Book, profile *profiles.Profile) map[string][]string {
	sets := map[string][]string{}
	for set, names := range book.Packages.Sets {
		if set == recipe.RootSet {
			names = slices.Concat(names, profile.Packages)
		}
		sets[set] = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	return sets
}

// meets reports whether a Kubernetes version is the profile's patch, or one of its minor.
func meets(version string, profile *profiles.Profile) bool {
	return version == "v"+profile.Kubernetes || semver.MajorMinor(version) == "v"+profile.Kubernetes
}

// Check returns an error, with every reason, if the lock does not pin what the profile needs.
func Check(book *recipe.Book, profile *profiles.Profile, lock *profiles.Lock) error {
	command := "imgctl lock --profile " + shellescape.Quote(cmp.Or(profile.Path, profile.Name))
	if lock.Arch != book.Arch.Name {
		return invalid.Errorf("the lock of profile %s does not pin %s: run `%s --arch %[2]s`", profile.Name, book.Arch.Name, command)
	}
	if book.Arch.Name != recipe.HostArch {
		command += " --arch " + book.Arch.Name
	}
	var reasons []string
	if lock.Origin != profile.Origin || lock.Debian.Suite != book.Packages.Suite {
		reasons = append(reasons, fmt.Sprintf("it is for Debian %s on %s, from the %s origin", lock.Debian.Suite, lock.Arch, lock.Origin))
	}
	if lock.Go.Sums[gobuild.Host] == "" {
		reasons = append(reasons, fmt.Sprintf("it does not pin Go for %s", gobuild.Host))
	}
	sets := wantedSets(book, profile)
	for _, set := range slices.Sorted(maps.Keys(sets)) {
		locked := lock.Debian.Sets[set].Wanted
		if added := without(sets[set], locked); added != "" {
			reasons = append(reasons, fmt.Sprintf("it lacks the packages %s (set %s)", added, set))
		}
		if removed := without(locked, sets[set]); removed != "" {
			reasons = append(reasons, fmt.Sprintf("it has the packages %s (set %s), which are no longer asked for", removed, set))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(book.Sources.Components)) {
		component, pin := book.Sources.Components[name], lock.Components[name]
		imports, err := gobuild.Imports(component)
		switch {
		case err != nil:
			return err
		case pin.Module != component.Module || pin.Imports != imports:
			reasons = append(reasons, fmt.Sprintf("it does not pin %s as this imgctl compiles it", name))
		case component.Like != "" && pin.Version != lock.Components[component.Like].Version:
			reasons = append(reasons, fmt.Sprintf("it pins %s at another version than %s", name, component.Like))
		case name == kubernetes && !meets(pin.Version, profile):
			reasons = append(reasons, fmt.Sprintf("it pins Kubernetes %s, and the profile asks for %s", pin.Version, profile.Kubernetes))
		}
	}
	catalogReasons, err := staleCatalog(book, lock)
	if reasons = append(reasons, catalogReasons...); err != nil || len(reasons) == 0 {
		return err
	}
	return invalid.Errorf("the lock of profile %s is stale:\n  %s\nRun `%s`, which keeps every pin that still fits",
		profile.Name, strings.Join(reasons, "\n  "), command)
}

// without lists the names that are not among others.
func without(names, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) }), ", ")
}
