package profiles

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

const sharedLockFile = "shipped/shared.lock"

// Share names the pins of a lock that a part needs, and an image without it may not.
type Share struct {
	Sets       []string `json:"sets,omitempty"`
	Components []string `json:"components,omitempty"`
}

// Minor holds the pins and flags that differ for another minor of Kubernetes.
type Minor struct {
	Components map[string]Component `json:"components"`
	Programs   map[string]Program   `json:"programs"`
}

// WithMinor returns the shared lock as it is for a minor of Kubernetes, or for one of its patches.
func (l *Lock) WithMinor(kubernetes string) *Lock {
	other, minor := *l, l.Older[strings.TrimPrefix(semver.MajorMinor("v"+kubernetes), "v")]
	other.Older, other.Components, other.Catalog.Programs = nil, maps.Clone(l.Components), maps.Clone(l.Catalog.Programs)
	maps.Copy(other.Components, minor.Components)
	maps.Copy(other.Catalog.Programs, minor.Programs)
	return &other
}

// SharedLock returns the one lock of all shipped profiles, which pins every part that is compiled.
func SharedLock() (*Lock, error) {
	data, err := shipped.ReadFile(sharedLockFile)
	if err != nil {
		return nil, fmt.Errorf("read the shipped lock: %w", err)
	}
	lock, err := parseLock("the shipped lock", data)
	if err == nil {
		lock.shared = true
	}
	return lock, err
}

// narrow drops what only the parts that the profile does not bake need.
func (l *Lock) narrow(p *Profile) {
	var spare, needed Share
	for part, share := range l.Parts {
		to := &spare
		if p.Bakes(part) {
			to = &needed
		}
		to.Sets, to.Components = append(to.Sets, share.Sets...), append(to.Components, share.Components...)
	}
	l.Parts = nil
	maps.DeleteFunc(l.Components, func(name string, _ Component) bool {
		return slices.Contains(spare.Components, name) && !slices.Contains(needed.Components, name)
	})
	maps.DeleteFunc(l.Catalog.Charts, func(name string, _ Chart) bool { return l.Components[name].Version == "" })
	isNeeded := func(set string) bool { return !slices.Contains(spare.Sets, set) || slices.Contains(needed.Sets, set) }
	l.Debian = l.Debian.Only(isNeeded)
	for arch, target := range l.Arches {
		target.Debian = target.Debian.Only(isNeeded)
		l.Arches[arch] = target
	}
}

// Only returns the sets that keep accepts, with their packages.
func (d Debian) Only(keep func(set string) bool) Debian {
	kept := Debian{Suite: d.Suite, Sets: map[string]PackageSet{}, Packages: map[string]Package{}}
	for name, set := range d.Sets {
		if !keep(name) {
			continue
		}
		kept.Sets[name] = set
		for _, pkg := range set.Resolved {
			kept.Packages[pkg] = d.Packages[pkg]
		}
	}
	return kept
}
