package debian

import (
	"fmt"
	"maps"
	"slices"

	"pault.ag/go/debian/dependency"
)

// Resolver works out which packages a list of packages needs.
type Resolver struct {
	index Index
	omit  []string
	// providers lists, for each virtual package, the real ones that provide it.
	providers map[string][]string
}

// NewResolver resolves against index. Dependencies on the omitted packages count as met: only
// maintainer scripts need them.
func NewResolver(index Index, omit []string) *Resolver {
	r := &Resolver{index: index, omit: omit, providers: map[string][]string{}}
	for _, name := range slices.Sorted(maps.Keys(index)) {
		for _, provided := range possibilities(index[name].Provides) {
			r.providers[provided.Name] = append(r.providers[provided.Name], name)
		}
	}
	return r
}

type need struct {
	by       string
	relation dependency.Relation
}

// Resolve returns the wanted packages and all they depend on, sorted.
func (r *Resolver) Resolve(wanted []string) ([]string, error) {
	chosen := map[string]bool{}
	var forced, open []need
	choose := func(name string) error {
		chosen[name] = true
		depends, err := dependency.Parse(r.index[name].Depends)
		if err != nil {
			return fmt.Errorf("the dependencies of %s: %w", name, err)
		}
		for _, relation := range depends.Relations {
			if len(r.candidates(relation)) > 1 {
				open = append(open, need{name, relation})
			} else {
				forced = append(forced, need{name, relation})
			}
		}
		return nil
	}
	for _, name := range wanted {
		if err := r.checkWanted(name); err != nil {
			return nil, err
		}
		if err := choose(name); err != nil {
			return nil, err
		}
	}
	// A choice among alternatives waits until all that is forced is known, which often settles it.
	for len(forced)+len(open) > 0 {
		var next need
		if len(forced) > 0 {
			next, forced = forced[0], forced[1:]
		} else {
			next, open = open[0], open[1:]
		}
		candidates := r.candidates(next.relation)
		if r.omitted(next.relation) || slices.ContainsFunc(candidates, func(name string) bool { return chosen[name] }) {
			continue
		}
		if len(candidates) == 0 {
			return nil, fmt.Errorf("%s needs %s, which neither the lock nor the mirror has: run `imgctl lock --update`", next.by, next.relation)
		}
		if err := choose(candidates[0]); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(chosen)), r.checkConflicts(chosen)
}

func (r *Resolver) checkWanted(name string) error {
	_, exists := r.index[name]
	switch {
	case slices.Contains(r.omit, name):
		return fmt.Errorf("%s is for installing packages, which an immutable image never does: remove it from the profile", name)
	case !exists && len(r.providers[name]) > 0:
		return fmt.Errorf("%s is a virtual package: name one of %v instead", name, r.providers[name])
	case !exists:
		return fmt.Errorf("no package is named %s in Debian's main or non-free-firmware: check its spelling", name)
	}
	return nil
}

func (r *Resolver) checkConflicts(chosen map[string]bool) error {
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		conflicts := dependency.Relation{Possibilities: possibilities(r.index[name].Conflicts)}
		for _, other := range r.candidates(conflicts) {
			if other != name && chosen[other] {
				return fmt.Errorf("%s conflicts with %s: remove the one that the profile adds", name, other)
			}
		}
	}
	return nil
}

func (r *Resolver) omitted(relation dependency.Relation) bool {
	return slices.ContainsFunc(relation.Possibilities, func(p dependency.Possibility) bool { return slices.Contains(r.omit, p.Name) })
}

// candidates lists the packages that would meet a relation, the preferred one first.
func (r *Resolver) candidates(relation dependency.Relation) (names []string) {
	for _, want := range relation.Possibilities {
		if want.Arch != nil && !slices.Contains([]string{"any", "native"}, want.Arch.CPU) {
			continue // Images hold one architecture, and relations only ever name another.
		}
		if pkg, ok := r.index[want.Name]; ok && satisfies(pkg.Version, want.Version) {
			names = append(names, want.Name)
		}
		for _, provider := range r.providers[want.Name] {
			if slices.ContainsFunc(possibilities(r.index[provider].Provides), func(provided dependency.Possibility) bool {
				return provided.Name == want.Name &&
					(want.Version == nil || provided.Version != nil && satisfies(provided.Version.Number, want.Version))
			}) {
				names = append(names, provider)
			}
		}
	}
	return names
}

func satisfies(have string, want *dependency.VersionRelation) bool {
	if want == nil {
		return true
	}
	order := compareVersions(have, want.Number)
	return map[string]bool{"<<": order < 0, "<=": order <= 0, "=": order == 0, ">=": order >= 0, ">>": order > 0}[want.Operator]
}

// possibilities flattens a field that has no alternatives. A malformed one counts as empty.
func possibilities(field string) (all []dependency.Possibility) {
	if parsed, err := dependency.Parse(field); err == nil {
		for _, relation := range parsed.Relations {
			all = append(all, relation.Possibilities...)
		}
	}
	return all
}
