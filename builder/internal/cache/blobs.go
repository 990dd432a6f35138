package cache

import (
	"context"
	_ "crypto/sha256" // go-digest leaves registering the hash to its users.
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/imgctl/imgctl/builder/internal/fetch"
)

const (
	// BlobKind holds every download, by its SHA-256.
	BlobKind = "downloads"
	blobName = "data"
)

// The folders of an unpacked bundle.
const (
	BundledBlobs   = "blobs"
	BundledModules = "go"
)

// ErrOffline is the lack of something that may not be downloaded.
var ErrOffline = errors.New("the build is offline, and neither the cache nor a bundle has it\n" +
	"Run `imgctl bundle export` with this imgctl, profile and lock, and give that file with --bundle")

// Blob returns the path of a download. Unless the bundle or the cache has it whole, get writes it.
func (c *Cache) Blob(ctx context.Context, sha256 string, get func(path string) error) (string, error) {
	// Any other name would lead to another folder, which would be discarded as damaged.
	if digest.SHA256.Validate(sha256) != nil {
		return "", fmt.Errorf("%w: the pin %q is no SHA-256; run `imgctl lock`", fetch.ErrMismatch, sha256)
	}
	if path := filepath.Join(c.Bundle, BundledBlobs, sha256); c.Bundle != "" && hasDigest(path, sha256) {
		return path, nil
	}
	if dir, ok := c.Lookup(BlobKind, sha256); ok {
		if path := filepath.Join(dir, blobName); hasDigest(path, sha256) {
			return path, nil
		}
		if err := c.Discard(ctx, BlobKind, sha256); err != nil {
			return "", err
		}
	}
	if c.Offline {
		return "", ErrOffline
	}
	dir, err := c.Ensure(ctx, BlobKind, sha256, func(dir string) error {
		path := filepath.Join(dir, blobName)
		if err := get(path); err != nil {
			return err
		}
		got, err := Digest(path)
		if err == nil && got != sha256 {
			err = fmt.Errorf("%w: expected sha256 %s, got %s", fetch.ErrMismatch, sha256, got)
		}
		return err
	})
	return filepath.Join(dir, blobName), err
}

// NewBlob is Blob for a file whose SHA-256 is not known yet, and returns that too.
func (c *Cache) NewBlob(ctx context.Context, get func(path string) error) (path, sha256 string, err error) {
	err = WithScratch(ctx, filepath.Join(c.dir, BlobKind, "new"+partialSuffix), func(dir string) error {
		arrived := filepath.Join(dir, blobName)
		if err := get(arrived); err != nil {
			return err
		}
		if sha256, err = Digest(arrived); err == nil {
			path, err = c.Blob(ctx, sha256, func(path string) error { return os.Rename(arrived, path) })
		}
		return err
	})
	return path, sha256, err
}

// IsLocal reports whether a download failed for a reason that no mirror or network would cure.
func IsLocal(err error) bool {
	_, ofFile := errors.AsType[*os.PathError](err)
	return ofFile || errors.Is(err, ErrOffline) || errors.Is(err, context.Canceled)
}

// Digest returns a file's SHA-256.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum, err := digest.FromReader(file)
	if err != nil {
		return "", err
	}
	return sum.Encoded(), nil
}

func hasDigest(path, want string) bool {
	got, err := Digest(path)
	return err == nil && got == want
}
