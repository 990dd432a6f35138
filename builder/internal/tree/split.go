package tree

import "fmt"

// Split returns the regular files that first accepts, with their folders, and all else, with every folder.
func (t *Tree) Split(first func(Node) bool) (accepted, rest *Tree) {
	accepted, rest = New(), New()
	for name, node := range t.nodes {
		if node.Type != Regular || !first(node) {
			rest.nodes[name] = node
		} else {
			t.copyWithParents(accepted, name)
		}
	}
	return accepted, rest
}

// BySource returns a tree for each host's file that this one reads, and one for all else, in the order of their first names.
func (t *Tree) BySource() (parts []*Tree) {
	found := map[string]*Tree{}
	for name, node := range t.All() {
		if found[node.Source] == nil {
			found[node.Source] = New()
			parts = append(parts, found[node.Source])
		}
		t.copyWithParents(found[node.Source], name)
	}
	return parts
}

// Key differs between trees that differ. It does not read the host's files that never change, and so,
// unlike Digest, it depends on where they lie.
func (t *Tree) Key(neverChanges func(source string) bool) (string, error) {
	brief := New()
	for name, node := range t.nodes {
		if node.Source != "" && neverChanges(node.Source) {
			node.Data = fmt.Appendf(nil, "%q %d %d", node.Source, node.Offset, node.Size)
			node.Source, node.Size = "", int64(len(node.Data))
		}
		brief.nodes[name] = node
	}
	key, _, err := brief.Digest()
	return key, err
}
