package locking

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/rootfs"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// catalogInputs returns the digest of what each program's entry depends on, and that of the root's.
// The Go release is not among it, so that updating that alone compiles nothing.
func catalogInputs(book *recipe.Book, lock *profiles.Lock) (programs map[string]string, root string, err error) {
	programs = map[string]string{}
	for name, component := range book.Sources.Components {
		for _, program := range component.Catalog {
			cataloger, err := component.Cataloger(name)
			if err != nil {
				return nil, "", err
			}
			programs[program] = cache.Key(append([]string{component.Module, lock.Components[name].Version, string(cataloger.MainSource)}, component.Tags...)...)
		}
	}
	inputs, err := rootfs.OwnOutline(book.Root)
	for _, name := range rootPackages(book, lock.Debian) {
		inputs = append(inputs, lock.Debian.Packages[name].SHA256)
	}
	return programs, cache.Key(inputs...), err
}

// rootPackages lists the packages that the root takes files from.
func rootPackages(book *recipe.Book, pins profiles.Debian) []string {
	names := slices.Clone(pins.Sets[recipe.RootSet].Resolved)
	for set := range book.Root.Keep {
		names = append(names, pins.Sets[set].Resolved...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lockCatalog generates the parts of the catalog that none of the known ones has for the same inputs.
func (l Locker) lockCatalog(ctx context.Context, lock *profiles.Lock, known []profiles.Catalog) error {
	programInputs, rootInputs, err := catalogInputs(l.Book, lock)
	if err != nil {
		return err
	}
	catalog := &lock.Catalog
	if i := slices.IndexFunc(known, func(old profiles.Catalog) bool { return outlines(old, rootInputs) }); i >= 0 {
		*catalog = known[i]
	} else if *catalog, err = l.outlineRoot(ctx, lock.Debian); err != nil {
		return err
	}
	catalog.Programs, catalog.RootInputs = map[string]profiles.Program{}, rootInputs
	if lock.Origin == profiles.OriginRelease {
		maps.Copy(catalog.Programs, l.Shipped)
	}
	for _, old := range known {
		for name, program := range old.Programs {
			if len(program.Flags) > 0 && program.Inputs == programInputs[name] && catalog.Programs[name].Flags == nil {
				catalog.Programs[name] = program
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Book.Sources.Components)) {
		programs := l.Book.Sources.Components[name].Catalog
		if !slices.ContainsFunc(programs, func(program string) bool { return catalog.Programs[program].Flags == nil }) {
			continue
		}
		cataloger, err := l.compileCataloger(ctx, lock, name, programInputs[programs[0]])
		if err != nil {
			return err
		}
		for _, program := range programs {
			entry := profiles.Program{Inputs: programInputs[program]}
			out, err := hosttool.Command{Argv: []string{cataloger, program}}.Run(ctx)
			if err == nil {
				err = json.Unmarshal(out, &entry)
			}
			if err != nil {
				return fmt.Errorf("list the flags of %s: %w", program, err)
			}
			catalog.Programs[program] = entry
		}
	}
	return l.lockCharts(ctx, lock, known)
}

// outlines reports whether a catalog describes the whole root that the inputs make.
func outlines(c profiles.Catalog, rootInputs string) bool {
	return c.RootInputs == rootInputs && min(len(c.Units), len(c.Etc), len(c.Users), len(c.Groups)) > 0
}

func (l Locker) outlineRoot(ctx context.Context, pins profiles.Debian) (profiles.Catalog, error) {
	if err := l.Store.Fetch(ctx, pins.Packages, rootPackages(l.Book, pins), l.Report); err != nil {
		return profiles.Catalog{}, err
	}
	packages, err := rootfs.Packages(l.Book.Root, func(set string) (*tree.Tree, error) {
		return l.Store.Tree(ctx, pins.Packages, pins.Sets[set].Resolved)
	})
	if err != nil {
		return profiles.Catalog{}, err
	}
	return rootfs.Outline(packages, l.Book.Root)
}

// compileCataloger settles module files of its own, because it imports programs that no image holds.
func (l Locker) compileCataloger(ctx context.Context, lock *profiles.Lock, name, inputs string) (string, error) {
	cataloger, err := l.Book.Sources.Components[name].Cataloger(name)
	if err != nil {
		return "", err
	}
	version := lock.Components[name].Version
	dir, err := l.Store.Cache.Ensure(ctx, "catalogers", inputs, func(dir string) error {
		return l.Report.Run("Compile "+name+" "+version+" to list its flags", func(step *progress.Step) error {
			toolchain, err := gobuild.Open(ctx, l.Store.Cache, lock.Go)
			if err != nil {
				return err
			}
			pin, err := toolchain.Settle(ctx, name, cataloger, version, nil)
			if err != nil {
				return err
			}
			return toolchain.Compile(ctx, gobuild.ComponentJob(name, cataloger, pin), gobuild.CCompiler{}, dir, step)
		})
	})
	return filepath.Join(dir, recipe.ProgramsDir, cataloger.Main), err
}

// staleCatalog gives the reasons why a lock's catalog does not fit its pins and the recipes.
func staleCatalog(book *recipe.Book, lock *profiles.Lock) (reasons []string, err error) {
	programs, root, err := catalogInputs(book, lock)
	// The catalog is of the host's architecture, and serves for all.
	if book.Arch.Name == recipe.HostArch && !outlines(lock.Catalog, root) {
		reasons = append(reasons, "its catalog does not list this image's units and /etc")
	}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		if entry := lock.Catalog.Programs[name]; entry.Inputs != programs[name] || len(entry.Flags) == 0 {
			reasons = append(reasons, "its catalog does not list the flags of the pinned "+name)
		}
	}
	return append(reasons, staleCharts(book, lock)...), err
}
