package tree

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"reflect"
	"slices"
	"strings"
)

// LibraryDirs are where Debian's loader looks by default.
var LibraryDirs = []string{"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib"}

// Pick returns a tree with what matches the patterns, what their links lead to, and the libraries
// that their programs load. A pattern that matches nothing is an error: a package has changed.
func (t *Tree) Pick(patterns ...string) (*Tree, error) {
	picked := New()
	for _, pattern := range patterns {
		names := t.Glob(pattern)
		if len(names) == 0 {
			return nil, fmt.Errorf("no package holds %s", pattern)
		}
		if err := t.CopyTo(picked, names...); err != nil {
			return nil, err
		}
	}
	return picked, nil
}

// CopyTo adds the named nodes to another tree, with what their links lead to and their libraries.
func (t *Tree) CopyTo(to *Tree, names ...string) error {
	for _, name := range names {
		resolved, links, err := t.resolve(name)
		if err != nil {
			return err
		}
		for _, link := range links {
			t.copyWithParents(to, link)
		}
		node, exists := t.nodes[resolved]
		if _, done := to.nodes[resolved]; done || !exists {
			continue
		}
		t.copyWithParents(to, resolved)
		libraries, err := t.libraries(resolved, node)
		if err != nil {
			return fmt.Errorf("%s: %w", resolved, err)
		}
		if err := t.CopyTo(to, libraries...); err != nil {
			return err
		}
	}
	return nil
}

// Beyond returns what must be laid over base to give this tree, with its folders.
func (t *Tree) Beyond(base *Tree) *Tree {
	added := New()
	for name, node := range t.nodes {
		if old, ok := base.nodes[name]; !ok || !reflect.DeepEqual(node, old) {
			t.copyWithParents(added, name)
		}
	}
	return added
}

func (t *Tree) copyWithParents(to *Tree, name string) {
	for ; name != "/"; name = path.Dir(name) {
		to.nodes[name] = t.nodes[name]
	}
}

// libraries returns the paths of the loader and the libraries that an ELF file names.
func (t *Tree) libraries(name string, node Node) (paths []string, err error) {
	if node.Type != Regular {
		return nil, nil
	}
	err = node.Read(func(contents *io.SectionReader) error {
		magic := make([]byte, len(elf.ELFMAG))
		if n, _ := contents.ReadAt(magic, 0); string(magic[:n]) != elf.ELFMAG {
			return nil
		}
		file, err := elf.NewFile(contents)
		if err != nil {
			return err
		}
		if section := file.Section(".interp"); section != nil {
			loader, err := section.Data()
			if err != nil {
				return err
			}
			paths = append(paths, strings.TrimRight(string(loader), "\x00"))
		}
		needed, neededErr := file.ImportedLibraries()
		runPath, runPathErr := file.DynString(elf.DT_RUNPATH)
		if err := errors.Join(neededErr, runPathErr); err != nil {
			return err
		}
		// A private library may count on its program having loaded its neighbours.
		search := strings.ReplaceAll(strings.Join(slices.Concat(runPath, LibraryDirs, []string{"$ORIGIN"}), ":"), "$ORIGIN", path.Dir(name))
		for _, library := range needed {
			found, ok := t.search(strings.Split(search, ":"), library)
			if !ok {
				return fmt.Errorf("no package holds its library %s", library)
			}
			paths = append(paths, found)
		}
		return nil
	})
	return paths, err
}

func (t *Tree) search(dirs []string, file string) (string, bool) {
	for _, dir := range dirs {
		if _, ok := t.Stat(dir + "/" + file); ok {
			return dir + "/" + file, true
		}
	}
	return "", false
}
