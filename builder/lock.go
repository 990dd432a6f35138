package builder

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/imgctl/imgctl/builder/internal/locking"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

// Lock pins the profile's inputs, for the architectures that its present lock has. It keeps the pins
// of that which still fit, unless update is set.
func (b *Builder) Lock(ctx context.Context, profile *profiles.Profile, update bool) (*profiles.Lock, error) {
	return b.LockFor(ctx, profile, update, nil)
}

// LockFor is Lock for some architectures, or by default for the lock's. amd64 is always among them.
func (b *Builder) LockFor(ctx context.Context, profile *profiles.Profile, update bool, arches []string) (*profiles.Lock, error) {
	load := func(arch string) (*recipe.Book, error) { return recipe.Load(forArch(profile, arch)) }
	// A wrong name shows before any download.
	for _, arch := range arches {
		if _, err := load(arch); err != nil {
			return nil, err
		}
	}
	book, err := load(recipe.HostArch)
	if err != nil {
		return nil, err
	}
	old, err := profile.ReadLock()
	if err != nil && !update {
		return nil, err
	}
	if len(arches) == 0 && old != nil {
		arches = old.ChosenArches()
	}
	lock, err := b.lock(ctx, book, profile, old, update)
	if err != nil {
		return nil, err
	}
	return lock, b.lockTargets(ctx, load, profile, arches, lock, old, update)
}

func (b *Builder) lockTargets(ctx context.Context, load func(arch string) (*recipe.Book, error), profile *profiles.Profile,
	arches []string, lock, old *profiles.Lock, update bool,
) error {
	targets := map[string]profiles.Target{}
	for _, arch := range slices.DeleteFunc(slices.Clone(arches), func(arch string) bool { return arch == recipe.HostArch }) {
		book, err := load(arch)
		if err != nil {
			return err
		}
		var kept profiles.Target
		if !update {
			kept = old.Arches[arch]
		}
		err = b.withCache(ctx, func() (err error) {
			targets[arch], err = b.locker(book).LockTarget(ctx, profile, lock, kept)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", arch, err)
		}
	}
	if len(targets) > 0 {
		lock.Arches = targets
	}
	return nil
}

func (b *Builder) locker(book *recipe.Book) locking.Locker {
	return locking.Locker{Book: book, Store: b.store, Upstream: b.upstreamFor(book), IgnoreExpiry: b.apt.IgnoreExpiry, Report: b.report}
}

// LockShipped is Lock for the one lock that the shipped profiles share.
func (b *Builder) LockShipped(ctx context.Context, update bool) (*profiles.Lock, error) {
	book, err := recipe.LoadShared(recipe.HostArch)
	if err != nil {
		return nil, err
	}
	// They differ only in their parts.
	profile, err := profiles.Load(profiles.Names()[0])
	if err != nil {
		return nil, err
	}
	old, err := profiles.SharedLock()
	if err != nil && !update {
		return nil, err
	}
	lock, err := b.lock(ctx, book, profile, old, update)
	if err != nil {
		return nil, err
	}
	older := map[string]profiles.Minor{}
	for _, version := range book.Sources.OlderKubernetes {
		profile.Kubernetes = semver.MajorMinor(version)[1:]
		if old != nil && !update {
			lock.Older = old.Older
		}
		other, err := b.lock(ctx, book, profile, lock.WithMinor(profile.Kubernetes), false)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(other.Components, func(name string, pin profiles.Component) bool { return pin.Version == lock.Components[name].Version })
		maps.DeleteFunc(other.Catalog.Programs, func(name string, program profiles.Program) bool {
			return program.Inputs == lock.Catalog.Programs[name].Inputs
		})
		older[profile.Kubernetes] = profiles.Minor{Components: other.Components, Programs: other.Catalog.Programs}
	}
	lock.Parts, lock.Older = book.Shares, older
	arches, err := recipe.Arches()
	if err != nil {
		return nil, err
	}
	return lock, b.lockTargets(ctx, recipe.LoadShared, profile, arches, lock, old, update)
}

// lock takes a nil old only for an update.
func (b *Builder) lock(ctx context.Context, book *recipe.Book, profile *profiles.Profile, old *profiles.Lock, update bool) (*profiles.Lock, error) {
	locker := b.locker(book)
	if old != nil {
		locker.Catalogs = append(locker.Catalogs, old.Catalog)
	}
	if shared, err := profiles.SharedLock(); err == nil {
		catalog := shared.WithMinor(profile.Kubernetes).Catalog
		locker.Catalogs, locker.Shipped = append(locker.Catalogs, catalog), catalog.Programs
	}
	if update {
		old = new(profiles.Lock)
	}
	var lock *profiles.Lock
	err := b.withCache(ctx, func() (err error) {
		lock, err = locker.Lock(ctx, profile, old)
		return err
	})
	return lock, err
}

// CheckPins returns the error that a build would give for a lock that lacks some of the profile's pins.
func CheckPins(profile *profiles.Profile) error {
	book, lock, err := lockedRecipes(profile)
	if err != nil {
		return err
	}
	return locking.CheckUpstream(book, profile, lock)
}
