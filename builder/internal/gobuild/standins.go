package gobuild

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/recipe"
)

// standInFiles returns a module for each of a component's stand-ins, and the lines of go.mod that put
// them in place. A lock holds neither, since they are imgctl's own source and no pins.
func standInFiles(component recipe.Component) (files map[string][]byte, replacements []string) {
	files = map[string][]byte{}
	for _, module := range slices.Sorted(maps.Keys(component.StandIns)) {
		dir := component.StandIns[module]
		// Go refuses a module that asks for a newer Go than the component does.
		files[path.Join(dir, "go.mod")] = fmt.Appendf(nil, "module %s\ngo 1.21\n", module)
		files[path.Join(dir, "main.go")] = component.StandInSources[module]
		replacements = append(replacements, "replace "+module+" => ./"+dir)
	}
	return files, replacements
}
