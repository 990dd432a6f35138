package locking

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/debian"
	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/upstream"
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
	// Shipped lists the flags of the profile's minor release, for programs that are not compiled.
	Shipped map[string]profiles.Program
}

// Lock returns a lock for the profile that keeps whatever still fits of old, which may be empty.
func (l Locker) Lock(ctx context.Context, profile *profiles.Profile, old *profiles.Lock) (*profiles.Lock, error) {
	if old.Arch != recipe.HostArch || old.Debian.Suite != l.Book.Packages.Suite {
		old = new(profiles.Lock)
	}
	lock := &profiles.Lock{APIVersion: profiles.APIVersion, Kind: profiles.LockKind, Arch: recipe.HostArch, Origin: profile.Origin}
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

// LockTarget pins another architecture, that of the Locker's Book, beside a lock that is complete.
func (l Locker) LockTarget(ctx context.Context, profile *profiles.Profile, lock *profiles.Lock, old profiles.Target) (target profiles.Target, err error) {
	if old.Debian.Suite != l.Book.Packages.Suite {
		old.Debian = profiles.Debian{}
	}
	var fresh profiles.Lock
	if err := l.lockUpstream(ctx, profile, &fresh, &profiles.Lock{Releases: lock.Releases, Images: old.Images, Downloads: old.Downloads}); err != nil {
		return target, err
	}
	target.Images, target.Downloads = fresh.Images, fresh.Downloads
	target.Debian, err = l.lockPackages(ctx, wantedSets(l.Book, profile), old.Debian)
	return target, err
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
	if pin, released := old.Releases[kubernetes]; released && versions[kubernetes] != "" {
		versions[kubernetes] = pin.Version
	}
	if version, compiled := versions[kubernetes]; compiled && !meets(version, profile) {
		var err error
		if versions[kubernetes], err = l.Book.Sources.Patch(profile); err != nil {
			return nil, err
		}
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
