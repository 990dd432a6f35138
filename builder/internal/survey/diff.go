package survey

import (
	"cmp"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

// Change is something that differs between two images or locks. From is empty for what was added,
// and To for what was removed. Each may hold several versions, as programs differ in their modules.
type Change struct {
	Kind string   `json:"kind"`
	Name string   `json:"name"`
	From []string `json:"from"`
	To   []string `json:"to"`
}

// Diff lists the changes by kind and name.
func Diff(before, after []imagemeta.Ingredient) []Change {
	type key struct{ kind, name string }
	sides := map[key][2][]imagemeta.Ingredient{}
	for side, list := range [][]imagemeta.Ingredient{before, after} {
		for _, ingredient := range list {
			both := sides[key{ingredient.Kind, ingredient.Name}]
			both[side] = append(both[side], ingredient)
			sides[key{ingredient.Kind, ingredient.Name}] = both
		}
	}
	changes := []Change{}
	for _, k := range slices.SortedFunc(maps.Keys(sides), func(a, b key) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name)) }) {
		both := sides[k]
		if slices.EqualFunc(both[0], both[1], func(a, b imagemeta.Ingredient) bool { return compare(a, b) == 0 }) {
			continue
		}
		change := Change{Kind: k.kind, Name: k.name, From: versions(both[0], false), To: versions(both[1], false)}
		if slices.Equal(change.From, change.To) {
			change.From, change.To = versions(both[0], true), versions(both[1], true)
		}
		changes = append(changes, change)
	}
	return changes
}

func versions(list []imagemeta.Ingredient, withDigest bool) []string {
	names := make([]string, len(list))
	for i, ingredient := range list {
		switch digest := "sha256:" + ingredient.SHA256; {
		case ingredient.Version == "":
			names[i] = digest
		case withDigest:
			names[i] = ingredient.Version + "@" + digest
		default:
			names[i] = ingredient.Version
		}
	}
	return names
}
