package locking

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/imgctl/imgctl/builder/internal/debian"
	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/upstream"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// Locker pins inputs.
type Locker struct {
	Book         *recipe.Book
	Store        debian.Store
	Upstream     upstream.Store
	IgnoreExpiry bool
	Report       *progress.Reporter
	// Catalogs are other locks', whose parts are taken where they have the same inputs.
	Catalogs []profiles.Catalog
}

// Lock returns a lock for the profile that keeps whatever still fits of old, which may be empty.
func (l Locker) Lock(ctx context.Context, profile *profiles.Profile, old *profiles.Lock) (*profiles.Lock, error) {
	if old.Arch != recipe.Arch || old.Origin != profile.Origin || old.Debian.Suite != l.Book.Packages.Suite {
		old = new(profiles.Lock)
	}
	lock := &profiles.Lock{APIVersion: profiles.APIVersion, Kind: profiles.LockKind, Arch: recipe.Arch, Origin: profile.Origin}
	versions, err := l.versions(profile, old)
	if err != nil {
		return nil, err
	}
	if err := l.lockUpstream(ctx, profile, lock, old); err != nil {
		return nil, err
	}
	if lock.Debian, err = l.lockPackages(ctx, wantedSets(l.Book, profile), old.Debian); err != nil {
		return nil, err
	}
	if err := l.lockComponents(ctx, lock, old, versions); err != nil {
		return nil, err
	}
	return lock, l.lockCatalog(ctx, lock, append([]profiles.Catalog{old.Catalog}, l.Catalogs...))
}

func (l Locker) lockPackages(ctx context.Context, sets map[string][]string, old profiles.Debian) (profiles.Debian, error) {
	kept := old.Only(func(set string) bool { return sets[set] != nil })
	if maps.EqualFunc(sets, kept.Sets, func(wanted []string, set profiles.PackageSet) bool { return slices.Equal(wanted, set.Wanted) }) {
		return kept, nil
	}
	pins := profiles.Debian{Suite: l.Book.Packages.Suite, Sets: map[string]profiles.PackageSet{}, Packages: map[string]profiles.Package{}}
	var index debian.Index
	err := l.Report.Run("Read and verify Debian's indexes", func(step *progress.Step) (err error) {
		index, err = l.Store.ReadIndex(ctx, debian.Query{
			Suite: pins.Suite, Arch: recipe.Arch, Fingerprints: l.Book.Packages.Fingerprints,
			Now: time.Now().UTC().Truncate(time.Second), IgnoreExpiry: l.IgnoreExpiry,
		}, step)
		return err
	})
	if err != nil {
		return pins, err
	}
	maps.Copy(index, old.Packages)
	resolver := debian.NewResolver(index, l.Book.Packages.Omit)
	for _, set := range slices.Sorted(maps.Keys(sets)) {
		resolved, err := resolver.Resolve(sets[set])
		if err != nil {
			return pins, invalid.Mark(err)
		}
		pins.Sets[set] = profiles.PackageSet{Wanted: sets[set], Resolved: resolved}
		for _, name := range resolved {
			pins.Packages[name] = index[name]
		}
	}
	return pins, nil
}

// versions picks each component's version: the one that is pinned, else the recipe's. The profile
// decides for Kubernetes, and a component that is like another follows that one.
func (l Locker) versions(profile *profiles.Profile, old *profiles.Lock) (map[string]string, error) {
	versions := map[string]string{}
	for name, component := range l.Book.Sources.Components {
		versions[name] = component.Version
		if pin := old.Components[name]; pin.Module == component.Module {
			versions[name] = pin.Version
		}
	}
	tested, asked := map[string]string{}, "v"+profile.Kubernetes
	for _, version := range append([]string{l.Book.Sources.Components[kubernetes].Version}, l.Book.Sources.OlderKubernetes...) {
		tested[semver.MajorMinor(version)[1:]] = version
	}
	switch patch, known := tested[strings.TrimPrefix(semver.MajorMinor(asked), "v")]; {
	case meets(versions[kubernetes], profile):
	case meets(patch, profile):
		versions[kubernetes] = patch
	case known:
		versions[kubernetes] = asked
	default:
		return nil, invalid.Errorf("profile %s asks for Kubernetes %s, and this imgctl builds %s: set kubernetes to one of those, or to one of their patches",
			profile.Name, profile.Kubernetes, strings.Join(slices.Sorted(maps.Keys(tested)), " and "))
	}
	for name, component := range l.Book.Sources.Components {
		if component.Like != "" {
			versions[name] = versions[component.Like]
		}
	}
	return versions, nil
}

func (l Locker) lockComponents(ctx context.Context, lock, old *profiles.Lock, versions map[string]string) error {
	lock.Go, lock.Components = old.Go, map[string]profiles.Component{}
	if lock.Go.Sums[gobuild.Host] == "" {
		lock.Go = profiles.Toolchain{Version: l.Book.Sources.Go}
	}
	var toolchain *gobuild.Toolchain
	// Those that are like another come after it.
	names := slices.SortedFunc(maps.Keys(versions), func(a, b string) int {
		return cmp.Or(cmp.Compare(l.Book.Sources.Components[a].Like, l.Book.Sources.Components[b].Like), cmp.Compare(a, b))
	})
	for _, name := range names {
		component, pin := l.Book.Sources.Components[name], old.Components[name]
		imports, err := gobuild.Imports(component)
		if err != nil {
			return err
		}
		if pin.Version != versions[name] || pin.Imports != imports || len(lock.Go.Sums) == 0 {
			err = l.Report.Run("Pin "+name+" "+versions[name], func(*progress.Step) (err error) {
				if toolchain == nil {
					if toolchain, err = gobuild.Open(ctx, l.Store.Cache, lock.Go); err != nil {
						return err
					}
				}
				lock.Go = toolchain.Pin
				pin, err = toolchain.Settle(ctx, name, component, versions[name], lock.Components[component.Like].GoMod)
				return err
			})
			if err != nil {
				return err
			}
		}
		lock.Components[name] = pin
	}
	return nil
}
