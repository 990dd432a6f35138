package upstream

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/fetch"
)

const manifestLimit = 32 << 20

// PinManifest downloads a manifest, and returns it and its SHA-256.
func (s Store) PinManifest(ctx context.Context, address string) ([]byte, string, error) {
	path, sha256, err := s.Cache.NewBlob(ctx, func(path string) error { return s.downloadManifest(ctx, address, "", path) })
	if err != nil {
		return nil, "", err
	}
	data, err := os.ReadFile(path)
	return data, sha256, err
}

// ManifestFile returns the path of a pinned manifest.
func (s Store) ManifestFile(ctx context.Context, address, sha256 string) (string, error) {
	return s.Cache.Blob(ctx, sha256, func(path string) error { return s.downloadManifest(ctx, address, sha256, path) })
}

// Manifest returns a pinned manifest.
func (s Store) Manifest(ctx context.Context, address, sha256 string) ([]byte, error) {
	return readFile(s.ManifestFile(ctx, address, sha256))
}

func readFile(path string, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (s Store) downloadManifest(ctx context.Context, address, sha256, path string) (err error) {
	file := fetch.File{Size: manifestLimit, SHA256: sha256}
	if file.URL, err = s.Mirrors.manifest(address); err != nil {
		return err
	}
	switch err := s.Client.Download(ctx, file, path, func(int64) {}); {
	case err == nil || cache.IsLocal(err):
		return err
	case errors.Is(err, fetch.ErrMismatch) && sha256 != "":
		return fmt.Errorf("the manifest is not the file that the lock pins:\n%w\nThe mirror, upstream's file or the lock was altered. "+
			"Name another mirror with --manifest-mirror, or restore the lock", err)
	case errors.Is(err, fetch.ErrNotFound):
		return fmt.Errorf("%w\nCheck that upstream has this version (see the profile's versions), and that --manifest-mirror serves it", err)
	default:
		return fmt.Errorf("%w\nCheck the network and the proxy variables, or name a mirror with --manifest-mirror", err)
	}
}
