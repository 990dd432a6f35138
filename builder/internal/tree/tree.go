// Package tree is a file tree in memory whose contents stay on disk. It lets an ordinary user
// assemble a root filesystem, with any owners, without unpacking it.
package tree

import (
	"bytes"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const maxLinkHops = 40

// Tree maps absolute paths, whose parents are all real folders, to nodes.
type Tree struct{ nodes map[string]Node }

// New returns an empty tree.
func New() *Tree { return &Tree{nodes: map[string]Node{"/": Dir(0o755)}} }

// Add puts a node at name, following links among its parents and making those that are missing. It
// replaces a file or link. A folder leaves a link to a folder in place, as dpkg does.
func (t *Tree) Add(name string, node Node) error {
	name = path.Join("/", name)
	parent, _, err := t.resolve(path.Dir(name))
	if err != nil {
		return err
	}
	if _, ok := t.nodes[parent]; !ok {
		if err := t.Add(parent, Dir(0o755)); err != nil {
			return err
		}
	}
	if t.nodes[parent].Type != Directory {
		return fmt.Errorf("cannot add %s: %s is a file", name, parent)
	}
	name = path.Join(parent, path.Base(name))
	old, exists := t.nodes[name]
	switch {
	case exists && old.Type == Symlink && node.Type == Directory:
	case exists && old.Type == Directory && node.Type != Directory:
		return fmt.Errorf("cannot add %s: it is a folder already", name)
	default:
		t.nodes[name] = node
	}
	return nil
}

// AddAll adds nodes by name, parents first.
func (t *Tree) AddAll(nodes map[string]Node) error {
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if err := t.Add(name, nodes[name]); err != nil {
			return err
		}
	}
	return nil
}

// Merge adds everything in other.
func (t *Tree) Merge(other *Tree) error { return t.AddAll(other.nodes) }

// AddFS adds the files of fsys below dir, readable by everyone.
func (t *Tree) AddFS(dir string, fsys fs.FS) error {
	return fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		if err != nil {
			return err
		}
		return t.Add(path.Join(dir, name), File(data, 0o644))
	})
}

// Stat returns the node that name leads to.
func (t *Tree) Stat(name string) (Node, bool) {
	resolved, _, err := t.resolve(name)
	node, ok := t.nodes[resolved]
	return node, ok && err == nil
}

// Resolve returns the path that name leads to, whether or not anything is there.
func (t *Tree) Resolve(name string) (string, error) {
	resolved, _, err := t.resolve(name)
	return resolved, err
}

// ReadFile returns the contents of the file that name leads to.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	node, ok := t.Stat(name)
	if !ok || node.Type != Regular {
		return nil, fmt.Errorf("the image has no file %s", name)
	}
	data := bytes.NewBuffer(make([]byte, 0, node.Size+bytes.MinRead))
	err := node.CopyTo(data)
	return data.Bytes(), err
}

// All yields every node but the root, parents first, in a fixed order.
func (t *Tree) All() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		for _, name := range slices.Sorted(maps.Keys(t.nodes))[1:] {
			if !yield(name, t.nodes[name]) {
				return
			}
		}
	}
}

// Glob returns the sorted paths that match any of the patterns, which may use ** and {a,b}.
func (t *Tree) Glob(patterns ...string) []string {
	var names []string
	for name := range t.nodes {
		if Matches(name, patterns) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Matches reports whether name matches any of the patterns.
func Matches(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// Remove drops the named nodes and all below them.
func (t *Tree) Remove(names ...string) {
	for _, name := range names {
		delete(t.nodes, name)
	}
	for name := range t.All() {
		if _, ok := t.nodes[path.Dir(name)]; !ok {
			delete(t.nodes, name)
		}
	}
}

// Size is the sum of all files' sizes.
func (t *Tree) Size() (size int64) {
	for _, node := range t.nodes {
		size += node.Size
	}
	return size
}

// resolve follows name as a kernel would with the tree as its root, and returns the links it met.
func (t *Tree) resolve(name string) (resolved string, links []string, err error) {
	resolved = "/"
	rest := strings.Split(name, "/")
	for len(rest) > 0 {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		node := t.nodes[next]
		if node.Type != Symlink {
			resolved = next
			continue
		}
		if links = append(links, next); len(links) > maxLinkHops {
			return "", nil, fmt.Errorf("%s: links form a loop", name)
		}
		if path.IsAbs(node.Target) {
			resolved = "/"
		}
		rest = append(strings.Split(node.Target, "/"), rest...)
	}
	return resolved, links, nil
}
