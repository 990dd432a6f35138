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
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// compressRoot takes two steps, and keeps the result of the first: the files of a shipped profile, which
// adding a file, package or image leaves alone. It takes both with an empty cache too, so that the bytes are the same.
func (a *assembly) compressRoot(ctx context.Context, step *progress.Step) error {
	added, err := a.addedSources()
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
		return a.maker.Make(ctx, common, path, step)
	})
	if err != nil {
		return err
	}
	a.disk.Root = filepath.Join(a.staging, ".root.erofs")
	return a.maker.Extend(ctx, base, rest, a.disk.Root, step)
}

// addedSources marks the host's files that hold what the profile adds to a shipped one.
func (a *assembly) addedSources() (map[string]bool, error) {
	shipped, err := profiles.SharedLock()
	if err != nil {
		return nil, err
	}
	added := map[string]bool{}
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
	return added, nil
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
