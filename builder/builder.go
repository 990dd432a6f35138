// Package builder locks profiles and builds their images, as an ordinary user.
package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/debian"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/locking"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/upstream"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// Options says where inputs come from. Its zero value follows the environment and reports nothing.
type Options struct {
	// CacheDir defaults to IMGCTL_CACHE, then to imgctl in the user's cache folder.
	CacheDir string
	// Mirror is a Debian mirror's URL. It defaults to IMGCTL_MIRROR, then to the host's apt sources.
	Mirror string
	// ManifestMirror is a URL below which upstream's manifests lie at their own paths. It defaults to
	// IMGCTL_MANIFEST_MIRROR.
	ManifestMirror string
	// RegistryMirrors holds REGISTRY=URL for one registry, and URL for all others. It defaults to the
	// list in IMGCTL_REGISTRY_MIRROR.
	RegistryMirrors []string
	// DownloadMirrors holds HOST=URL for the files of one host, and a URL that has a folder for each
	// of the others. It defaults to the list in IMGCTL_DOWNLOAD_MIRROR.
	DownloadMirrors []string
	// Bundle is a file from ExportBundle, which a build reads before it would download anything.
	Bundle string
	// Offline has a build fail where it would download.
	Offline bool
	// Progress receives text for people.
	Progress io.Writer
}

// Builder locks profiles and builds images.
type Builder struct {
	apt      debian.AptSettings
	store    debian.Store
	upstream upstream.Store
	bundle   string
	report   *progress.Reporter
}

// New returns a Builder.
func New(options Options) (*Builder, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != recipe.HostArch {
		return nil, fmt.Errorf("building needs Linux on %s, which the locked tools run on: use such a machine", recipe.HostArch)
	}
	b := &Builder{apt: debian.ReadApt(os.DirFS("/etc/apt")), bundle: options.Bundle, report: progress.New(options.Progress)}
	var err error
	if b.store.Mirrors, err = debian.FindMirrors(options.Mirror, b.apt); err != nil {
		return nil, invalid.Mark(err)
	}
	if b.upstream.Mirrors, err = upstream.FindMirrors(options.ManifestMirror, options.RegistryMirrors, options.DownloadMirrors); err != nil {
		return nil, invalid.Mark(err)
	}
	if b.store.Cache, err = cache.Open(options.CacheDir); err != nil {
		return nil, err
	}
	b.upstream.Cache, b.store.Cache.Offline = b.store.Cache, options.Offline
	return b, nil
}

// ToolSet names a set of locked Debian packages that run on the host.
type ToolSet string

const (
	// VMTools are QEMU and OVMF.
	VMTools ToolSet = recipe.VMSet
	// FilesystemTools are erofs-utils and kmod.
	FilesystemTools ToolSet = recipe.ToolsSet
)

// Tools returns a folder that holds a set's packages, unpacked with their loader and libraries.
func (b *Builder) Tools(ctx context.Context, profile *profiles.Profile, set ToolSet) (string, error) {
	_, lock, err := lockedRecipes(profile)
	if err != nil {
		return "", err
	}
	var root hosttool.Root
	err = b.withCache(ctx, func() (err error) {
		root, err = b.install(ctx, lock, string(set))
		return err
	})
	return root.Dir, err
}

// lockedRecipes returns a profile's recipes and its lock, unless that is stale.
func lockedRecipes(profile *profiles.Profile) (*recipe.Book, *profiles.Lock, error) {
	book, err := recipe.Load(profile)
	if err != nil {
		return nil, nil, err
	}
	lock, err := profile.ReadLock()
	if err != nil {
		return nil, nil, err
	}
	lock = lock.For(book.Arch.Name)
	return book, lock, locking.Check(book, profile, lock)
}

// forArch returns the profile as it is built for an architecture.
func forArch(profile *profiles.Profile, arch string) *profiles.Profile {
	chosen := *profile
	chosen.Arch = cmp.Or(arch, profile.Arch, recipe.HostArch)
	return &chosen
}

// upstreamFor gets the images and programs of the book's architecture.
func (b *Builder) upstreamFor(book *recipe.Book) upstream.Store {
	store := b.upstream
	store.Arch = book.Arch.Name
	return store
}

func (b *Builder) install(ctx context.Context, lock *profiles.Lock, set string) (hosttool.Root, error) {
	names := lock.Debian.Sets[set].Resolved
	if err := b.store.Fetch(ctx, lock.Debian.Packages, names, b.report); err != nil {
		return hosttool.Root{}, err
	}
	return hosttool.Install(ctx, b.store, lock.Debian.Packages, names)
}

func (b *Builder) explainFullDisk(err error) error {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return err
	}
	return fmt.Errorf("%w\nA disk is full. Free some space for the cache (%s, or IMGCTL_CACHE), Go's caches or the output folder, "+
		"and run the command again: finished steps are kept", err, b.store.Cache.Dir())
}
