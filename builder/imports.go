package builder

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/addon"
	"github.com/imgctl/imgctl/builder/internal/container"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/builder/internal/upstream"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// importAdditions fetches the manifests, programs and charts that imgctl does not make, and converts such images.
func (a *assembly) importAdditions(ctx context.Context) error {
	if err := a.importDownloads(ctx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(a.additions.releases)) {
		if err := a.importManifest(ctx, name); err != nil {
			return fmt.Errorf("%s %s: %w", name, a.additions.releases[name].Version, err)
		}
	}
	images := slices.Clone(a.additions.saved)
	for _, ref := range slices.Sorted(maps.Keys(a.additions.pulled)) {
		image, err := a.upstreamFor(a.book).Image(ctx, ref, a.lock.Images[ref])
		if err != nil {
			return err
		}
		images = append(images, image)
	}
	baker := container.Baker{Cache: a.store.Cache, Maker: a.maker}
	for _, from := range images {
		err := a.report.Run("Import "+from.References[0], func(step *progress.Step) error {
			step.Expect(int64(len(from.DiffIDs)))
			image, err := baker.Import(ctx, from, step)
			if err == nil {
				image, err = a.additions.name(image, from.References...)
			}
			a.imported = append(a.imported, image)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *assembly) importManifest(ctx context.Context, name string) error {
	pin := a.additions.releases[name]
	release := a.book.Releases[name].At(pin.Version)
	if release.Manifest == "" {
		return nil
	}
	manifest, err := a.upstream.Manifest(ctx, release.Manifest, pin.SHA256)
	if err != nil {
		return err
	}
	manifest, images, err := upstream.Offline(manifest, release.Images)
	if err != nil {
		return err
	}
	for _, image := range images {
		if !slices.Contains(pin.Images, image) {
			return fmt.Errorf("its manifest names %s, which the lock does not pin: restore the lock, or run `imgctl lock --update`", image)
		}
	}
	return a.additions.files.Add(addon.ManifestPath(name), tree.File(manifest, 0o644))
}

func (a *assembly) importDownloads(ctx context.Context) error {
	wanted, store := a.additions.downloads, a.upstreamFor(a.book)
	if len(wanted.Binaries)+len(wanted.Charts) == 0 {
		return nil
	}
	return a.report.Run("Get programs and charts", func(step *progress.Step) error {
		for _, pin := range a.lock.Downloads {
			step.Expect(pin.Size)
		}
		for _, binary := range wanted.Binaries {
			path, err := store.Program(ctx, binary, a.lock.Downloads[binary.URL], step)
			if err != nil {
				return err
			}
			a.programs = append(a.programs, profiles.File{Source: path, Path: binary.Path, Mode: 0o755})
		}
		for _, address := range wanted.Charts {
			path, err := store.File(ctx, address, a.lock.Downloads[address], step)
			if err == nil {
				_, err = addon.AddChart(a.additions.files, path)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
