// Package cache keeps downloads and what is made from them. An entry is a folder that is named by
// its inputs, appears whole or not at all, and never changes.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockPoll      = 100 * time.Millisecond
	partialSuffix = ".partial"
	lockSuffix    = ".lock"
)

// Cache is a folder that any number of builds may share.
type Cache struct {
	// Offline forbids downloads.
	Offline bool
	// Bundle is the folder of an unpacked bundle, or empty.
	Bundle string
	dir    string
}

// Open opens the cache in dir; by default IMGCTL_CACHE, or imgctl in the user's cache folder.
func Open(dir string) (*Cache, error) {
	if dir == "" {
		dir = os.Getenv("IMGCTL_CACHE")
	}
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no folder for the cache (%w): set IMGCTL_CACHE", err)
		}
		dir = filepath.Join(base, "imgctl")
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return nil, fmt.Errorf("open the cache: %w\nSet IMGCTL_CACHE to a folder that you can write", err)
	}
	return &Cache{dir: dir}, nil
}

// Key names an entry by its inputs.
func Key(inputs ...string) string {
	hash := sha256.New()
	for _, input := range inputs {
		fmt.Fprintf(hash, "%d:%s", len(input), input)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Dir is the cache's folder.
func (c *Cache) Dir() string { return c.dir }

// Holds reports whether a path is in an entry, and so always has the same contents.
func (c *Cache) Holds(path string) bool {
	rest, inside := strings.CutPrefix(path, c.dir+"/")
	parts := strings.SplitN(rest, "/", 3)
	return inside && len(parts) == 3 && entryName.MatchString(parts[1])
}

// Lookup returns an entry's folder, and whether it exists.
func (c *Cache) Lookup(kind, key string) (string, bool) {
	dir := filepath.Join(c.dir, kind, key)
	_, err := os.Stat(dir)
	// Prune goes by this time. Another user's entry keeps its own.
	_ = os.Chtimes(dir, time.Time{}, time.Now())
	return dir, err == nil
}

// Ensure returns an entry's folder. If the entry is missing, fill makes it in an empty folder while
// other builds that want it wait.
func (c *Cache) Ensure(ctx context.Context, kind, key string, fill func(dir string) error) (string, error) {
	dir, ok := c.Lookup(kind, key)
	if ok {
		return dir, nil
	}
	err := WithScratch(ctx, dir+partialSuffix, func(partial string) error {
		if _, ok := c.Lookup(kind, key); ok {
			return nil
		}
		if err := fill(partial); err != nil {
			return err
		}
		if err := syncTree(partial); err != nil {
			return err
		}
		return os.Rename(partial, dir)
	})
	return dir, err
}

// Bytes is Ensure for an entry that fits into memory.
func (c *Cache) Bytes(ctx context.Context, kind, key string, produce func() ([]byte, error)) ([]byte, error) {
	const name = "data"
	dir, err := c.Ensure(ctx, kind, key, func(dir string) error {
		data, err := produce()
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), data, 0o644)
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, name))
}

// Discard drops an entry that turned out to be damaged.
func (c *Cache) Discard(ctx context.Context, kind, key string) error {
	dir, _ := c.Lookup(kind, key)
	return WithScratch(ctx, dir+partialSuffix, func(partial string) error {
		err := os.Rename(dir, filepath.Join(partial, "damaged"))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// WithScratch gives work the sole use of an empty folder at dir, and removes it afterwards. What a
// killed process left there is removed first.
func WithScratch(ctx context.Context, dir string, work func(dir string) error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + lockSuffix)
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	defer lock.Close()

	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(work(dir), os.RemoveAll(dir))
}

// syncTree makes sure that a power cut cannot leave a renamed entry with empty files.
func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}
