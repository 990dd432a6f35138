package output

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/imgctl/imgctl/builder/internal/cache"
)

const (
	rootsKind = "roots-v2"
	rootName  = "root.erofs"
	sumName   = "digest"
	// keptRoots bounds the cache: a root has some 500 MiB, and every change to a lock makes another.
	keptRoots = 3
)

// CachedRoot returns the path of the root filesystem that the inputs give. Unless the cache has it
// whole, write makes it.
func CachedRoot(ctx context.Context, store *cache.Cache, inputs string, write func(path string) error) (string, error) {
	// dm-verity would vouch for a root that has rotted in the cache.
	if dir, ok := store.Lookup(rootsKind, inputs); ok && !isWhole(dir) {
		if err := store.Discard(ctx, rootsKind, inputs); err != nil {
			return "", err
		}
	}
	dir, err := store.Ensure(ctx, rootsKind, inputs, func(dir string) error {
		if err := write(filepath.Join(dir, rootName)); err != nil {
			return err
		}
		sum, err := cache.Digest(filepath.Join(dir, rootName))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, sumName), []byte(sum), 0o644)
	})
	if err != nil {
		return "", err
	}
	// A failure to tidy costs only space.
	dropOldRoots(ctx, store, dir)
	return filepath.Join(dir, rootName), nil
}

func isWhole(dir string) bool {
	want, _ := os.ReadFile(filepath.Join(dir, sumName)) // No digest is empty.
	got, err := cache.Digest(filepath.Join(dir, rootName))
	return err == nil && got == string(want)
}

// dropOldRoots keeps the one in use, and those that were used last.
func dropOldRoots(ctx context.Context, store *cache.Cache, inUse string) {
	var others []os.FileInfo
	entries, _ := os.ReadDir(filepath.Dir(inUse))
	for _, entry := range entries {
		// Locks and unfinished entries have an extension.
		if info, err := entry.Info(); err == nil && filepath.Ext(info.Name()) == "" && info.Name() != filepath.Base(inUse) {
			others = append(others, info)
		}
	}
	slices.SortFunc(others, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range others[min(len(others), keptRoots-1):] {
		_ = store.Discard(ctx, rootsKind, old.Name())
	}
}
