package builder

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/diskimage"
	"github.com/imgctl/imgctl/builder/internal/output"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/disk/wholefile"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// compressRoot writes three lots of files in turn, so that a change to one moves no block of those before
// it: the packages of a shipped profile, what imgctl compiles and bakes, and the rest. The first two are
// cached, and adding a file, package or image to a profile leaves them alone.
func (a *assembly) compressRoot(ctx context.Context, step *progress.Step) error {
	packaged, added, err := a.sources()
	if err != nil {
		return err
	}
	common, rest := a.root.Files.Split(func(node tree.Node) bool { return node.Source != "" && !added[node.Source] })
	key, err := common.Key(a.store.Cache.Holds)
	if err != nil {
		return err
	}
	step.Expect(rest.Size())
	base, err := output.CachedRoot(ctx, a.store.Cache, cache.Key(a.maker.Key(), key), func(path string) error {
		step.Expect(common.Size())
		packages, made := common.Split(func(node tree.Node) bool { return packaged[node.Source] })
		if err := a.maker.Make(ctx, packages, path, step); err != nil {
			return err
		}
		return a.maker.Append(ctx, made, path, step)
	})
	if err != nil {
		return err
	}
	a.disk.Root = filepath.Join(a.staging, ".root.erofs")
	if err := copyFile(base, a.disk.Root); err != nil {
		return err
	}
	return a.maker.Append(ctx, rest, a.disk.Root, step)
}

// sources marks the host's files that hold packages, and those that hold what the profile adds to a shipped one.
func (a *assembly) sources() (packaged, added map[string]bool, err error) {
	shipped, err := profiles.SharedLock()
	if err != nil {
		return nil, nil, err
	}
	packaged, added = map[string]bool{}, map[string]bool{}
	for _, pin := range a.lock.Debian.Packages {
		packaged[a.store.ContentsPath(pin)] = true
	}
	usual := shipped.For(a.book.Arch.Name).Debian.Sets[recipe.RootSet].Resolved
	for _, name := range a.lock.Debian.Sets[recipe.RootSet].Resolved {
		added[a.store.ContentsPath(a.lock.Debian.Packages[name])] = !slices.Contains(usual, name)
	}
	for _, file := range slices.Concat(a.profile.Files, a.programs) {
		added[file.Source] = true
	}
	for _, image := range a.imported {
		for _, layer := range image.Layers {
			added[layer.Path] = true
		}
	}
	return packaged, added, nil
}

// copyFile leaves the work to the kernel, which on some filesystems only shares the blocks.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return wholefile.Save(to, source)
}

func (a *assembly) compose(ctx context.Context, step *progress.Step) error {
	info, err := os.Stat(a.disk.Root)
	if err != nil {
		return err
	}
	step.Expect(info.Size())
	a.content, err = diskimage.Compose(ctx, a.disk, step.Advance)
	return err
}
