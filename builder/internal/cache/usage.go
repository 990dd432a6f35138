package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// entryName is strict, because IMGCTL_CACHE may name a folder that holds other files too.
var entryName = regexp.MustCompile(`^([0-9a-f]{64}(\.partial)?|new\.partial)$`)

// Entry is one thing that the cache holds.
type Entry struct {
	Kind, Key string
	Size      int64
	Used      time.Time
}

// Entries lists what the cache holds, with what killed builds have left, by kind.
func (c *Cache) Entries() (entries []Entry, err error) {
	files := os.DirFS(c.dir)
	names, err := fs.Glob(files, "*/*")
	for _, name := range names {
		kind, key, _ := strings.Cut(name, "/")
		info, err := os.Lstat(filepath.Join(c.dir, name))
		if err != nil || !info.IsDir() || !entryName.MatchString(key) || !c.made(kind, key) {
			continue
		}
		entry := Entry{Kind: kind, Key: key, Used: info.ModTime()}
		// A running build may take files away meanwhile.
		_ = fs.WalkDir(files, name, func(_ string, file fs.DirEntry, err error) error {
			if err == nil && file.Type().IsRegular() {
				if info, err := file.Info(); err == nil {
					entry.Size += info.Size()
				}
			}
			return nil
		})
		entries = append(entries, entry)
	}
	return entries, err
}

// made goes by the lock file that every entry is filled under.
func (c *Cache) made(kind, key string) bool {
	_, err := os.Stat(c.entryLock(kind, key))
	return err == nil
}

func (c *Cache) entryLock(kind, key string) string {
	return filepath.Join(c.dir, kind, strings.TrimSuffix(key, partialSuffix)+partialSuffix+lockSuffix)
}

func (c *Cache) useLock() *flock.Flock { return flock.New(filepath.Join(c.dir, "use"+lockSuffix)) }

// Use keeps Prune away until done is called.
func (c *Cache) Use(ctx context.Context) (done func(), err error) {
	lock := c.useLock()
	if _, err := lock.TryRLockContext(ctx, lockPoll); err != nil {
		return nil, fmt.Errorf("lock the cache: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

// Prune removes what was last used before a time, and what killed builds have left, and lists it.
func (c *Cache) Prune(ctx context.Context, before time.Time, dryRun bool) (pruned []Entry, err error) {
	lock := c.useLock()
	if free, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the cache: %w", err)
	} else if !free {
		return nil, errors.New("a build is using the cache, so nothing was removed; try again when it has ended")
	}
	defer lock.Close()
	entries, err := c.Entries()
	for _, entry := range entries {
		key, unfinished := strings.CutSuffix(entry.Key, partialSuffix)
		if !unfinished && !entry.Used.Before(before) {
			continue
		}
		switch {
		case dryRun:
		case unfinished:
			err = WithScratch(ctx, filepath.Join(c.dir, entry.Kind, entry.Key), func(string) error { return nil })
		default:
			err = c.Discard(ctx, entry.Kind, key)
		}
		if err != nil {
			break
		}
		pruned = append(pruned, entry)
	}
	return pruned, err
}
