package debian

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/fetch"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

const (
	parallelDownloads = 8
	// Each xz decoder holds a dictionary of up to 64 MiB.
	maxParallelUnpacks = 4
	unpackedKind       = "packages-v1"
)

// Store gets packages from mirrors and keeps them in a cache.
type Store struct {
	Cache   *cache.Cache
	Mirrors Mirrors
}

// Fetch downloads and unpacks those of the named packages that the cache lacks.
func (s Store) Fetch(ctx context.Context, pins Index, names []string, report *progress.Reporter) error {
	var missing []string
	for _, name := range names {
		if _, ok := s.Cache.Lookup(unpackedKind, pins[name].SHA256); !ok {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if _, err := s.Download(ctx, pins, missing, report); err != nil {
		return err
	}
	return each(ctx, report, "Unpack", pins, missing, min(runtime.NumCPU(), maxParallelUnpacks), func(ctx context.Context, i int, step *progress.Step) error {
		_, err := s.unpacked(ctx, missing[i], pins[missing[i]])
		step.Advance(pins[missing[i]].Size)
		return err
	})
}

// Download returns the paths of the named packages' .deb files.
func (s Store) Download(ctx context.Context, pins Index, names []string, report *progress.Reporter) ([]string, error) {
	paths := make([]string, len(names))
	return paths, each(ctx, report, "Download", pins, names, parallelDownloads, func(ctx context.Context, i int, step *progress.Step) (err error) {
		paths[i], err = s.download(ctx, names[i], pins[names[i]], step)
		return err
	})
}

func each(ctx context.Context, report *progress.Reporter, verb string, pins Index, names []string, limit int,
	work func(ctx context.Context, i int, step *progress.Step) error,
) error {
	return report.Run(fmt.Sprintf("%s %d Debian packages", verb, len(names)), func(step *progress.Step) error {
		for _, name := range names {
			step.Expect(pins[name].Size)
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(limit)
		for i := range names {
			group.Go(func() error { return work(ctx, i, step) })
		}
		return group.Wait()
	})
}

// ContentsPath is the Source of every file that Tree has from a package.
func (s Store) ContentsPath(pin profiles.Package) string {
	return filepath.Join(s.Cache.Dir(), unpackedKind, pin.SHA256, contentsName)
}

// Tree returns the files of the named packages, as dpkg would lay them out.
func (s Store) Tree(ctx context.Context, pins Index, names []string) (*tree.Tree, error) {
	files := tree.New()
	// These come first, so that a package with files in /lib puts them in /usr/lib.
	for _, dir := range []string{"bin", "sbin", "lib", "lib64"} {
		if err := errors.Join(files.Add("/usr/"+dir, tree.Dir(0o755)), files.Add("/"+dir, tree.Link("usr/"+dir))); err != nil {
			return nil, err
		}
	}
	var alternatives []alternative
	for _, name := range names {
		dir, err := s.unpacked(ctx, name, pins[name])
		if err != nil {
			return nil, err
		}
		offered, err := addUnpacked(files, dir)
		if err != nil {
			return nil, fmt.Errorf("package %s: %w", name, err)
		}
		alternatives = append(alternatives, offered...)
	}
	return files, linkAlternatives(files, alternatives)
}

func (s Store) unpacked(ctx context.Context, name string, pin profiles.Package) (string, error) {
	return s.Cache.Ensure(ctx, unpackedKind, pin.SHA256, func(dir string) error {
		path, err := s.download(ctx, name, pin, new(progress.Step))
		if err != nil {
			return err
		}
		if err := unpack(ctx, path, dir); err != nil {
			return fmt.Errorf("unpack %s: %w", name, err)
		}
		return nil
	})
}

func (s Store) download(ctx context.Context, name string, pin profiles.Package, step *progress.Step) (string, error) {
	file := fetch.File{URL: pin.Path, Size: pin.Size, SHA256: pin.SHA256}
	path, err := s.blob(ctx, s.Mirrors.bases(pin.Archive, pin.Date), file, step)
	switch {
	case err == nil || ctx.Err() != nil:
		return path, err
	case cache.IsLocal(err):
		return "", fmt.Errorf("package %s %s: %w", name, pin.Version, err)
	case errors.Is(err, fetch.ErrMismatch):
		return "", fmt.Errorf("package %s %s is not the file that the lock pins:\n%w\nThe mirror, a proxy or the lock was altered. "+
			"Name another mirror with --mirror, or restore the lock", name, pin.Version, err)
	case errors.Is(err, fetch.ErrNotFound):
		return "", fmt.Errorf("package %s %s is gone from the mirror:\n%w\nName a mirror that keeps it with --mirror, "+
			"or pin today's packages with `imgctl lock --update`", name, pin.Version, err)
	}
	return "", fmt.Errorf("package %s cannot be downloaded:\n%w\nCheck the network and the proxy variables, or name another mirror with --mirror", name, err)
}

func (s Store) blob(ctx context.Context, bases []string, file fetch.File, step *progress.Step) (string, error) {
	cached := file.Size
	path, err := s.Cache.Blob(ctx, file.SHA256, func(path string) error {
		cached = 0
		return s.Mirrors.download(ctx, bases, file, path, step.Advance)
	})
	step.Advance(cached)
	return path, err
}
