// Package survey lists what an image holds or a lock pins, and compares such lists.
package survey

import (
	"cmp"
	"debug/buildinfo"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

// StandardLibrary is the name that vulnerability databases know Go's own packages by.
const StandardLibrary = "stdlib"

// Survey goes by the files that reach the image, since most packages of a set give it none.
type Survey struct {
	// packages is keyed by the Source of a package's files.
	packages map[string]imagemeta.Ingredient
	found    []imagemeta.Ingredient
}

// New returns an empty survey. source gives the Source that a package's files have in a tree.
func New(pins map[string]profiles.Package, source func(profiles.Package) string) *Survey {
	s := &Survey{packages: map[string]imagemeta.Ingredient{}}
	for name, pin := range pins {
		// The host's tools may have the same file under a name of their own.
		if !strings.Contains(name, ":") {
			s.packages[source(pin)] = Package(name, pin)
		}
	}
	return s
}

// Package describes a pinned package.
func Package(name string, pin profiles.Package) imagemeta.Ingredient {
	return imagemeta.Ingredient{Kind: imagemeta.Package, Name: name, Version: pin.Version, SHA256: pin.SHA256, From: pin.Path}
}

// Add notes an ingredient in some places.
func (s *Survey) Add(ingredient imagemeta.Ingredient, places ...string) {
	ingredient.In = slices.Clone(places)
	s.found = append(s.found, ingredient)
}

// AddTree notes the packages that a tree has files of, and the modules of its Go programs.
func (s *Survey) AddTree(files *tree.Tree, places ...string) error {
	seen := map[string]bool{}
	for _, node := range files.All() {
		if node.Source == "" || seen[node.Source] {
			continue
		}
		seen[node.Source] = true
		if pkg, ok := s.packages[node.Source]; ok {
			s.Add(pkg, places...)
		} else if node.Mode&0o111 != 0 {
			if err := node.Read(func(program *io.SectionReader) error { s.addModules(program, places); return nil }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Survey) addModules(program io.ReaderAt, places []string) {
	info, err := buildinfo.Read(program)
	if err != nil {
		return // It is not written in Go.
	}
	release, _, _ := strings.Cut(strings.TrimPrefix(info.GoVersion, "go"), " ")
	for _, module := range append([]*debug.Module{{Path: StandardLibrary, Version: release}, &info.Main}, info.Deps...) {
		// A module without a version was compiled from a folder.
		if module = cmp.Or(module.Replace, module); module.Version != "" && module.Version != "(devel)" {
			s.Add(imagemeta.Ingredient{Kind: imagemeta.Module, Name: module.Path, Version: module.Version}, places...)
		}
	}
}

// Ingredients returns each once, sorted, with all of its places.
func (s *Survey) Ingredients() (merged []imagemeta.Ingredient) {
	for _, next := range slices.SortedFunc(slices.Values(s.found), compare) {
		if len(merged) == 0 || compare(merged[len(merged)-1], next) != 0 {
			merged = append(merged, next)
		}
		last := &merged[len(merged)-1]
		last.In = slices.Compact(slices.Sorted(slices.Values(slices.Concat(last.In, next.In))))
	}
	return merged
}

func compare(a, b imagemeta.Ingredient) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.SHA256, b.SHA256))
}
