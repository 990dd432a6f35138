package locking

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/builder/internal/debian"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// lockPackages keeps old's pins.
func (l Locker) lockPackages(ctx context.Context, sets map[string][]string, old profiles.Debian) (profiles.Debian, error) {
	kept := old.Only(func(set string) bool { return sets[set] != nil })
	if maps.EqualFunc(sets, kept.Sets, func(wanted []string, set profiles.PackageSet) bool { return slices.Equal(wanted, set.Wanted) }) {
		return kept, nil
	}
	pins, arch := profiles.Debian{Suite: l.Book.Packages.Suite, Sets: map[string]profiles.PackageSet{}, Packages: map[string]profiles.Package{}}, l.Book.Arch
	indexes, resolvers := map[string]debian.Index{}, map[string]*debian.Resolver{}
	for _, set := range slices.Sorted(maps.Keys(sets)) {
		of, lockName := arch.Name, func(name string) string { return name }
		if recipe.RunsOnHost(set) && arch.Name != recipe.HostArch {
			of, lockName = recipe.HostArch, arch.HostPackage
		}
		if indexes[of] == nil {
			index, err := l.readIndex(ctx, of)
			if err != nil {
				return pins, err
			}
			for pinned, pin := range old.Packages {
				if name, _, _ := strings.Cut(pinned, ":"); lockName(name) == pinned {
					index[name] = pin
				}
			}
			indexes[of], resolvers[of] = index, debian.NewResolver(index, l.Book.Packages.Omit)
		}
		resolved, err := resolvers[of].Resolve(sets[set])
		if err != nil {
			return pins, invalid.Mark(err)
		}
		for i, name := range resolved {
			resolved[i] = lockName(name)
			pins.Packages[resolved[i]] = indexes[of][name]
		}
		pins.Sets[set] = profiles.PackageSet{Wanted: sets[set], Resolved: resolved}
	}
	return pins, nil
}

func (l Locker) readIndex(ctx context.Context, arch string) (index debian.Index, err error) {
	err = l.Report.Run("Read and verify Debian's indexes for "+arch, func(step *progress.Step) (err error) {
		index, err = l.Store.ReadIndex(ctx, debian.Query{
			Suite: l.Book.Packages.Suite, Arch: arch, Fingerprints: l.Book.Packages.Fingerprints,
			Now: time.Now().UTC().Truncate(time.Second), IgnoreExpiry: l.IgnoreExpiry,
		}, step)
		return err
	})
	return index, err
}
