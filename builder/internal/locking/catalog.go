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
	for _, name := range lock.Debian.Sets[recipe.RootSet].Resolved {
		inputs = append(inputs, lock.Debian.Packages[name].SHA256)
	}
	return programs, cache.Key(inputs...), err
}

// lockCatalog generates the parts of the catalog that none of the known ones has for the same inputs.
func (l Locker) lockCatalog(ctx context.Context, lock *profiles.Lock, known []profiles.Catalog) error {
	programInputs, rootInputs, err := catalogInputs(l.Book, lock)
	if err != nil {
		return err
	}
	catalog := &lock.Catalog
	*catalog = profiles.Catalog{Programs: map[string]profiles.Program{}, RootInputs: rootInputs}
	for _, old := range known {
		if old.RootInputs == rootInputs && catalog.Etc == nil {
			catalog.Units, catalog.Etc = old.Units, old.Etc
		}
		for name, program := range old.Programs {
			if len(program.Flags) > 0 && program.Inputs == programInputs[name] && catalog.Programs[name].Flags == nil {
				catalog.Programs[name] = program
			}
		}
	}
	if len(catalog.Units) == 0 || len(catalog.Etc) == 0 {
		if catalog.Units, catalog.Etc, err = l.outlineRoot(ctx, lock.Debian); err != nil {
			return err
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
	return nil
}

func (l Locker) outlineRoot(ctx context.Context, pins profiles.Debian) (units []string, etc map[string]string, err error) {
	names := pins.Sets[recipe.RootSet].Resolved
	if err := l.Store.Fetch(ctx, pins.Packages, names, l.Report); err != nil {
		return nil, nil, err
	}
	packages, err := l.Store.Tree(ctx, pins.Packages, names)
	if err != nil {
		return nil, nil, err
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
			pin, err := toolchain.Settle(ctx, name, cataloger, version)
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
	if lock.Catalog.RootInputs != root || len(lock.Catalog.Units) == 0 || len(lock.Catalog.Etc) == 0 {
		reasons = append(reasons, "its catalog does not list this image's units and /etc")
	}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		if entry := lock.Catalog.Programs[name]; entry.Inputs != programs[name] || len(entry.Flags) == 0 {
			reasons = append(reasons, "its catalog does not list the flags of the pinned "+name)
		}
	}
	return reasons, err
}
