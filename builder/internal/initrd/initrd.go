// Package initrd makes the initrd: CPU microcode, then the part of the root that it takes to open
// the root, set up the state partition and run Ignition. The installer's initrd adds archives to it.
package initrd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/builder/internal/kmod"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
)

// maxCompressors bounds memory.
const maxCompressors = 4

// Input is what an initrd is made from.
type Input struct {
	Recipe        recipe.Initrd
	Arch          recipe.Arch
	Root          *tree.Tree
	KernelRelease string
	// Boot holds the packages that are not in the root.
	Boot     *tree.Tree
	Compiled recipe.Compiled
	Indexer  kmod.Indexer
	SlotSize int64
}

// Initrd is the disk's initrd.
type Initrd struct {
	Data  []byte
	Files *tree.Tree

	in Input
}

// Build returns the initrd.
func Build(ctx context.Context, in Input) (*Initrd, error) {
	early, err := microcode(in.Arch, in.Boot)
	if err != nil {
		return nil, err
	}
	files, err := in.files(ctx)
	if err != nil {
		return nil, fmt.Errorf("initrd: %w", err)
	}
	// The kernel reads microcode before it can decompress anything.
	var out bytes.Buffer
	if err := early.WriteCPIO(&out); err != nil {
		return nil, err
	}
	// With an archive for each package and program, an update sends only those that have changed.
	parts := files.BySource()
	archives := append([][]byte{out.Bytes()}, make([][]byte, len(parts))...)
	var group errgroup.Group
	group.SetLimit(min(runtime.NumCPU(), maxCompressors))
	for i, part := range parts {
		group.Go(func() (err error) {
			archives[1+i], err = compress(ctx, in.Indexer.Cache, part, zstd.SpeedBetterCompression)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return &Initrd{Data: concatenate(archives...), in: in, Files: files}, nil
}

// modules returns the paths of the root's modules that match the patterns, and of those that they need.
func (in Input) modules(patterns []string) ([]string, error) {
	index, err := kmod.ReadIndex(in.Root, in.KernelRelease)
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(index.Closure(index.Select(func(file string) bool { return tree.Matches(file, patterns) })))), nil
}

func (in Input) files(ctx context.Context) (*tree.Tree, error) {
	files, err := in.Root.Pick(in.Recipe.Keep...)
	if err != nil {
		return nil, err
	}
	modules, err := in.modules(in.Recipe.Modules)
	if err != nil {
		return nil, err
	}
	// Options must apply wherever a module is first loaded.
	options := in.Root.Glob("/{etc,usr/lib}/modprobe.d/*.conf")
	return files, errors.Join(
		in.Root.CopyTo(files, append(modules, options...)...),
		in.Boot.CopyTo(files, in.Recipe.KeepFromBoot...),
		in.Recipe.AddTo(files, in.Compiled),
		files.AddAll(partitionPlan(in.Arch.Name, in.SlotSize)),
		in.Indexer.Depmod(ctx, files, in.KernelRelease),
	)
}

func microcode(arch recipe.Arch, boot *tree.Tree) (*tree.Tree, error) {
	files := tree.New()
	if !arch.HasBIOS() {
		return files, nil
	}
	for vendor, pattern := range map[string]string{"GenuineIntel": "intel-ucode/*", "AuthenticAMD": "amd-ucode/*.bin"} {
		var all []byte
		for _, name := range boot.Glob("/usr/lib/firmware/" + pattern) {
			data, err := boot.ReadFile(name)
			if err != nil {
				return nil, err
			}
			all = append(all, data...)
		}
		if len(all) == 0 {
			return nil, fmt.Errorf("no package holds the microcode %s", pattern)
		}
		if err := files.Add("/kernel/x86/microcode/"+vendor+".bin", tree.File(all, 0o644)); err != nil {
			return nil, err
		}
	}
	return files, nil
}
