package locking

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/addon"
	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// Downloads is the programs and charts that an image takes from URLs: the releases', then the profile's.
type Downloads struct {
	Binaries []profiles.Binary
	Charts   []string
	// Versions holds that of each release's URL.
	Versions map[string]string
	// sums says where upstream lists a URL's SHA-256.
	sums map[string]string
}

// WantedDownloads takes each release at its pinned version, if that fits.
func WantedDownloads(book *recipe.Book, profile *profiles.Profile, lock *profiles.Lock) Downloads {
	d := Downloads{Versions: map[string]string{}, sums: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(book.Releases)) {
		pin, _ := Release(book, lock, name)
		release := book.Releases[name].At(pin.Version)
		for _, file := range release.Files {
			d.Versions[file.URL] = pin.Version
			for _, path := range slices.Sorted(maps.Keys(file.Programs)) {
				d.Binaries, d.sums[file.URL] = append(d.Binaries, profiles.Binary{URL: file.URL, Member: file.Programs[path], Path: path}), file.Sums
			}
		}
		if chart := release.Chart; chart.URL != "" {
			d.Charts, d.sums[chart.URL] = append(d.Charts, chart.URL), chart.Sums
		}
	}
	replace := func(path string) {
		d.Binaries = slices.DeleteFunc(d.Binaries, func(earlier profiles.Binary) bool { return earlier.Path == path })
	}
	for _, file := range profile.Files {
		replace(file.Path)
	}
	for _, binary := range profile.Binaries {
		if binary.Arch == "" || binary.Arch == book.Arch.Name {
			replace(binary.Path)
			d.Binaries = append(d.Binaries, binary)
		}
	}
	d.Charts = append(d.Charts, profile.ChartURLs...)
	return d
}

func pinsBinary(lock *profiles.Lock, binary profiles.Binary) bool {
	pin, pinned := lock.Downloads[binary.URL]
	return pinned && (binary.SHA256 == "" || binary.SHA256 == pin.SHA256)
}

func (d Downloads) unpinned(lock *profiles.Lock) (missing []string) {
	for _, binary := range d.Binaries {
		if !pinsBinary(lock, binary) {
			missing = append(missing, binary.URL)
		}
	}
	for _, address := range d.Charts {
		if lock.Downloads[address].Chart == "" {
			missing = append(missing, address)
		}
	}
	return slices.Compact(missing)
}

func (l Locker) lockDownloads(ctx context.Context, wanted Downloads, lock, old *profiles.Lock) error {
	lock.Downloads = map[string]profiles.Download{}
	for _, binary := range wanted.Binaries {
		var err error
		switch _, seen := lock.Downloads[binary.URL]; {
		case seen && !pinsBinary(lock, binary):
			err = invalid.Errorf("binaries: %s does not have the sha256 of each entry that names it; give them all the same", binary.URL)
		case seen && old.Downloads[binary.URL] != lock.Downloads[binary.URL]:
			_, err = l.Upstream.Program(ctx, binary, lock.Downloads[binary.URL], new(progress.Step))
		case seen:
		case pinsBinary(old, binary):
			lock.Downloads[binary.URL] = old.Downloads[binary.URL]
		default:
			err = l.Report.Run("Pin "+binary.URL, func(*progress.Step) (err error) {
				lock.Downloads[binary.URL], err = l.pinBinary(ctx, binary, wanted.sums[binary.URL])
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	for _, address := range wanted.Charts {
		if lock.Downloads[address] = old.Downloads[address]; old.Downloads[address].Chart != "" {
			continue
		}
		err := l.Report.Run("Pin "+address, func(*progress.Step) (err error) {
			lock.Downloads[address], _, err = l.pinChart(ctx, recipe.File{URL: address, Sums: wanted.sums[address]})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l Locker) pinFile(ctx context.Context, file recipe.File, sha256 string) (pin profiles.Download, path string, err error) {
	if file.Sums != "" {
		if sha256, err = l.Upstream.PublishedSum(ctx, file.Sums, file.URL); err != nil {
			return pin, "", err
		}
	}
	return l.Upstream.PinFile(ctx, file.URL, sha256)
}

// pinBinary refuses now what no build could bake.
func (l Locker) pinBinary(ctx context.Context, binary profiles.Binary, sums string) (profiles.Download, error) {
	pin, _, err := l.pinFile(ctx, recipe.File{URL: binary.URL, Sums: sums}, binary.SHA256)
	if err == nil {
		_, err = l.Upstream.Program(ctx, binary, pin, new(progress.Step))
	}
	return pin, err
}

// pinChart also returns the chart's files, as an image would hold them.
func (l Locker) pinChart(ctx context.Context, chart recipe.File) (profiles.Download, *tree.Tree, error) {
	pin, path, err := l.pinFile(ctx, chart, "")
	if err != nil {
		return pin, nil, err
	}
	files := tree.New()
	if pin.Chart, err = addon.AddChart(files, path); err != nil {
		err = errors.Join(fmt.Errorf("%s: %w", chart.URL, err), l.Upstream.Cache.Discard(ctx, cache.BlobKind, pin.SHA256))
	}
	return pin, files, err
}
