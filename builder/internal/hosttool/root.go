// Package hosttool runs programs on the build host, above all those from locked Debian packages.
package hosttool

import (
	"context"
	"path"
	"path/filepath"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/debian"
)

const libraryDir = "usr/lib/x86_64-linux-gnu"

// Root is a set of Debian packages laid out in the cache.
type Root struct {
	Dir string
	// Key identifies the packages, for the keys of what is made with them.
	Key string
}

// Key identifies a set of packages.
func Key(pins debian.Index, names []string) string {
	digests := make([]string, len(names))
	for i, name := range names {
		digests[i] = pins[name].SHA256
	}
	return cache.Key(digests...)
}

// Install lays the named packages out in the cache.
func Install(ctx context.Context, store debian.Store, pins debian.Index, names []string) (Root, error) {
	key := Key(pins, names)
	dir, err := store.Cache.Ensure(ctx, "tools-v1", key, func(dir string) error {
		files, err := store.Tree(ctx, pins, names)
		if err != nil {
			return err
		}
		files.Remove("/usr/share/doc", "/usr/share/locale", "/usr/share/man")
		return files.Extract(dir)
	})
	return Root{Dir: dir, Key: key}, err
}

// Command runs one of the packages' programs through their own loader, so that it needs nothing of
// the host's but the kernel.
func (r Root) Command(program string, args ...string) Command {
	libraries := filepath.Join(r.Dir, libraryDir)
	loader := []string{filepath.Join(libraries, "ld-linux-x86-64.so.2"), "--inhibit-cache", "--library-path", libraries, filepath.Join(r.Dir, program)}
	return Command{Name: path.Base(program), Argv: append(loader, args...)}
}
