package rootfs

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
)

const unitPattern = "/{etc,usr/lib}/systemd/system/*.{automount,device,mount,path,scope,service,slice,socket,swap,target,timer}"

var kinds = map[tree.Type]string{tree.Regular: "file", tree.Directory: "dir", tree.Symlink: "link"}

// Outline lists the units and the contents of /etc that Assemble makes of the packages, which it
// uses up. It needs nothing compiled: programs, modules and firmware add to neither.
func Outline(packages *tree.Tree, spec recipe.Root) (units []string, etc map[string]string, err error) {
	spec.Programs, spec.Copy = nil, nil
	if _, err := customize(packages, spec, nil); err != nil {
		return nil, nil, err
	}
	if err := addLinkerCache(packages); err != nil {
		return nil, nil, err
	}
	units, etc = list(packages)
	return units, etc, nil
}

// OwnOutline lists what the recipe itself removes and adds, which decides an Outline together with the packages.
func OwnOutline(spec recipe.Root) ([]string, error) {
	files := tree.New()
	spec.Programs, spec.Copy, spec.Enable = nil, nil, nil
	if err := spec.AddTo(files, nil); err != nil {
		return nil, err
	}
	units, etc := list(files)
	lines := slices.Concat(spec.Exclude, units)
	for _, name := range slices.Sorted(maps.Keys(etc)) {
		lines = append(lines, name+" "+etc[name])
	}
	return lines, nil
}

func list(files *tree.Tree) (units []string, etc map[string]string) {
	for _, name := range files.Glob(unitPattern) {
		units = append(units, path.Base(name))
	}
	slices.Sort(units)
	etc = map[string]string{}
	for name, node := range files.All() {
		if strings.HasPrefix(name, "/etc/") {
			etc[name] = kinds[node.Type]
		}
	}
	return slices.Compact(units), etc
}
