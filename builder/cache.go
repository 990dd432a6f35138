package builder

import (
	"context"
	"strings"
	"time"

	"github.com/imgctl/imgctl/builder/internal/cache"
)

// CacheUsage sums up the cache, or what a prune takes from it.
type CacheUsage struct {
	Dir   string      `json:"dir"`
	Kinds []CacheKind `json:"kinds"`
}

// CacheKind is the entries of one kind, such as downloads. Size is in bytes.
type CacheKind struct {
	Name    string `json:"name"`
	Entries int    `json:"entries"`
	Size    int64  `json:"size"`
}

// ReadCache sums up the cache in dir, which defaults as Options.CacheDir does.
func ReadCache(dir string) (CacheUsage, error) {
	store, err := cache.Open(dir)
	if err != nil {
		return CacheUsage{}, err
	}
	entries, err := store.Entries()
	return sumUp(store, entries), err
}

// PruneCache removes the entries that were last used before a time. It refuses while a build runs.
func PruneCache(ctx context.Context, dir string, before time.Time, dryRun bool) (CacheUsage, error) {
	store, err := cache.Open(dir)
	if err != nil {
		return CacheUsage{}, err
	}
	entries, err := store.Prune(ctx, before, dryRun)
	return sumUp(store, entries), err
}

func sumUp(store *cache.Cache, entries []cache.Entry) CacheUsage {
	usage := CacheUsage{Dir: store.Dir(), Kinds: []CacheKind{}}
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry.Kind, "-v")
		if len(usage.Kinds) == 0 || usage.Kinds[len(usage.Kinds)-1].Name != name {
			usage.Kinds = append(usage.Kinds, CacheKind{Name: name})
		}
		kind := &usage.Kinds[len(usage.Kinds)-1]
		kind.Entries++
		kind.Size += entry.Size
	}
	return usage
}

// withCache keeps a prune away from work.
func (b *Builder) withCache(ctx context.Context, work func() error) error {
	done, err := b.store.Cache.Use(ctx)
	if err != nil {
		return err
	}
	defer done()
	return b.explainFullDisk(work())
}
