package builder

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/bundle"
	"github.com/imgctl/imgctl/builder/internal/gobuild"
	"github.com/imgctl/imgctl/builder/internal/locking"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// ExportBundle writes all that a build of the profile would download to one file. source is as in a Request.
func (b *Builder) ExportBundle(ctx context.Context, profile *profiles.Profile, source fs.FS, path string) error {
	return b.withCache(ctx, func() error {
		book, lock, err := lockedRecipes(profile)
		if err != nil {
			return err
		}
		if err := locking.CheckUpstream(book, profile, lock); err != nil {
			return err
		}
		firstbootd, err := gobuild.SourceJob("firstbootd", source)
		if err != nil {
			return err
		}
		var contents bundle.Contents
		if contents.Blobs, err = b.store.Download(ctx, lock.Debian.Packages, slices.Sorted(maps.Keys(lock.Debian.Packages)), b.report); err != nil {
			return err
		}
		published, err := b.downloadPublished(ctx, book.Releases, lock)
		if contents.Blobs = append(contents.Blobs, published...); err != nil {
			return err
		}
		err = b.report.Run("Download "+lock.Go.Version+" and the Go modules", func(*progress.Step) error {
			toolchain, err := gobuild.Open(ctx, b.store.Cache, lock.Go)
			if err == nil {
				contents.Modules, err = toolchain.Export(ctx, onArch(book.Arch, append(componentJobs(book, lock), firstbootd)))
			}
			return err
		})
		if err != nil {
			return err
		}
		return b.report.Run("Write "+path, func(step *progress.Step) error { return bundle.Write(ctx, path, contents, step) })
	})
}

// downloadPublished returns the paths of the lock's manifests and files, and of its images' parts.
func (b *Builder) downloadPublished(ctx context.Context, releases map[string]recipe.Release, lock *profiles.Lock) (paths []string, err error) {
	get := func(title string, download func(*progress.Step) ([]string, error)) {
		if err == nil {
			err = b.report.Run("Download "+title, func(step *progress.Step) error {
				more, err := download(step)
				paths = append(paths, more...)
				return err
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(releases)) {
		if pin := lock.Releases[name]; pin.SHA256 != "" {
			get(name+"'s manifest", func(*progress.Step) ([]string, error) {
				path, err := b.upstream.ManifestFile(ctx, releases[name].At(pin.Version).Manifest, pin.SHA256)
				return []string{path}, err
			})
		}
	}
	for _, address := range slices.Sorted(maps.Keys(lock.Downloads)) {
		get(address, func(step *progress.Step) ([]string, error) {
			step.Expect(lock.Downloads[address].Size)
			path, err := b.upstream.File(ctx, address, lock.Downloads[address], step)
			return []string{path}, err
		})
	}
	for _, ref := range slices.Sorted(maps.Keys(lock.Images)) {
		get(ref, func(*progress.Step) ([]string, error) { return b.upstream.ImageFiles(ctx, ref, lock.Images[ref]) })
	}
	return paths, err
}

// openBundle puts the bundle, if there is one, ahead of the cache and the network.
func (b *Builder) openBundle(ctx context.Context) error {
	if b.bundle == "" {
		return nil
	}
	return b.report.Run("Read the bundle", func(step *progress.Step) error {
		dir, err := bundle.Unpack(ctx, b.store.Cache, b.bundle, step)
		if err == nil {
			b.store.Cache.Bundle = dir
		}
		return err
	})
}
