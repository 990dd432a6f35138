package builder

import (
	"context"
	"maps"

	"golang.org/x/mod/semver"

	"github.com/imgctl/imgctl/builder/internal/locking"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

// Lock pins the profile's inputs. It keeps those of its present lock that still fit, unless update
// is set.
func (b *Builder) Lock(ctx context.Context, profile *profiles.Profile, update bool) (*profiles.Lock, error) {
	book, err := recipe.Load(profile)
	if err != nil {
		return nil, err
	}
	old, err := profile.ReadLock()
	if err != nil && !update {
		return nil, err
	}
	return b.lock(ctx, book, profile, old, update)
}

// LockShipped is Lock for the one lock that the shipped profiles share.
func (b *Builder) LockShipped(ctx context.Context, update bool) (*profiles.Lock, error) {
	book, err := recipe.LoadShared()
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
	return lock, nil
}

// lock takes a nil old only for an update.
func (b *Builder) lock(ctx context.Context, book *recipe.Book, profile *profiles.Profile, old *profiles.Lock, update bool) (*profiles.Lock, error) {
	locker := locking.Locker{Book: book, Store: b.store, Upstream: b.upstream, IgnoreExpiry: b.apt.IgnoreExpiry, Report: b.report}
	if old != nil {
		locker.Catalogs = append(locker.Catalogs, old.Catalog)
	}
	if shared, err := profiles.SharedLock(); err == nil {
		locker.Catalogs = append(locker.Catalogs, shared.WithMinor(profile.Kubernetes).Catalog)
	}
	if update {
		old = new(profiles.Lock)
	}
	lock, err := locker.Lock(ctx, profile, old)
	return lock, b.explainFullDisk(err)
}

// CheckPins returns the error that a build would give for a lock that lacks some of the profile's pins.
func CheckPins(profile *profiles.Profile) error {
	book, lock, err := lockedRecipes(profile)
	if err != nil {
		return err
	}
	return locking.CheckUpstream(book, profile, lock)
}
