package upstream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/fetch"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// fileLimit ends a download whose size nothing says yet.
const fileLimit = 4 << 30

// PinFile downloads a file, or a chart from a registry. sha256 is what it must have, if that is known.
func (s Store) PinFile(ctx context.Context, address, sha256 string) (pin profiles.Download, path string, err error) {
	switch {
	case strings.HasPrefix(address, profiles.ChartScheme):
		if pin, err = s.pinChart(ctx, address); err == nil {
			path, err = s.File(ctx, address, pin, new(progress.Step))
		}
		return pin, path, err
	case sha256 != "":
		pin.SHA256 = sha256
		path, err = s.Cache.Blob(ctx, sha256, s.getter(ctx, address, fetch.File{Size: fileLimit, SHA256: sha256}, new(progress.Step)))
	default:
		path, pin.SHA256, err = s.Cache.NewBlob(ctx, s.getter(ctx, address, fetch.File{Size: fileLimit}, new(progress.Step)))
	}
	if err != nil {
		return pin, "", explainFile(address, err)
	}
	info, err := os.Stat(path)
	if err == nil {
		pin.Size = info.Size()
	}
	return pin, path, err
}

// File returns the path of a pinned file.
func (s Store) File(ctx context.Context, address string, pin profiles.Download, step *progress.Step) (string, error) {
	if ref, inRegistry := strings.CutPrefix(address, profiles.ChartScheme); inRegistry {
		return s.registryBlob(ctx, ref, pin)
	}
	path, err := s.Cache.Blob(ctx, pin.SHA256, s.getter(ctx, address, fetch.File{Size: pin.Size, SHA256: pin.SHA256}, step))
	if err != nil {
		return "", explainFile(address, err)
	}
	return path, nil
}

func (s Store) getter(ctx context.Context, address string, file fetch.File, step *progress.Step) func(path string) error {
	return func(path string) (err error) {
		if file.URL, err = s.Mirrors.download(address); err != nil {
			return err
		}
		return s.Client.Download(ctx, file, path, step.Advance)
	}
}

func explainFile(address string, err error) error {
	switch {
	case cache.IsLocal(err):
		return fmt.Errorf("%s: %w", address, err)
	case errors.Is(err, fetch.ErrMismatch):
		return fmt.Errorf("%s is not the file that its checksum names:\n%w\nThe mirror, upstream's file or the checksum was altered. "+
			"Name another mirror with --download-mirror, or restore the profile and its lock", address, err)
	case errors.Is(err, fetch.ErrNotFound):
		return fmt.Errorf("%w\nCheck that upstream has this file and version, and that --download-mirror serves it", err)
	}
	return fmt.Errorf("%w\nCheck the network and the proxy variables, or name a mirror with --download-mirror", err)
}
