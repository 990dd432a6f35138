package debian

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"pault.ag/go/debian/version"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/fetch"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

const (
	maxReleaseSize = 16 << 20
	keyringPackage = "debian-archive-keyring"
	keyringPath    = "/usr/share/keyrings/debian-archive-keyring.gpg"
	mirrorCure     = "Try again, or name another mirror with --mirror"
)

// Index holds the newest version of every package, by name.
type Index map[string]profiles.Package

// Query says which packages to list, and whose word to take for them.
type Query struct {
	Suite, Arch string
	// Fingerprints are those of the archive's signing keys.
	Fingerprints []string
	Now          time.Time
	IgnoreExpiry bool
}

// ReadIndex lists a suite with its updates and security updates, and checks the archives' signatures.
func (s Store) ReadIndex(ctx context.Context, query Query, step *progress.Step) (Index, error) {
	index := Index{}
	var keys openpgp.EntityList
	for _, source := range []struct{ archive, suite string }{
		{MainArchive, query.Suite}, {MainArchive, query.Suite + "-updates"}, {SecurityArchive, query.Suite + "-security"},
	} {
		// The indexes come from where the release did, so that they are those that it lists.
		bases := s.Mirrors.bases(source.archive, query.Now)
		release, err := s.readRelease(ctx, bases[:min(1, len(bases))], source.suite)
		if errors.Is(err, fetch.ErrNotFound) && len(bases) > 1 && source.archive == SecurityArchive {
			bases = bases[1:]
			release, err = s.readRelease(ctx, bases, source.suite)
		}
		for _, component := range []string{"main", "non-free-firmware"} {
			if err == nil {
				err = s.readPackages(ctx, bases[:1], source.suite, release, component+"/binary-"+query.Arch+"/Packages.xz", step, func(name string, pkg profiles.Package) {
					pkg.Archive, pkg.Date = source.archive, release.snapshotDate(query.Now)
					index.offer(name, pkg)
				})
			}
		}
		// The keys come from the archive before it is trusted. Their pinned fingerprints vouch for them.
		if err == nil && keys == nil {
			keys, err = s.readKeys(ctx, index, query.Fingerprints)
		}
		if err == nil {
			err = release.verify(keys, source.suite, query.Now, query.IgnoreExpiry)
		}
		if err != nil {
			return nil, fmt.Errorf("the Debian release %s cannot be used: %w\n%s", source.suite, err, mirrorCure)
		}
	}
	return index, nil
}

func (s Store) readRelease(ctx context.Context, bases []string, suite string) (found *release, err error) {
	err = cache.WithScratch(ctx, filepath.Join(s.Cache.Dir(), "release"), func(dir string) error {
		path := filepath.Join(dir, "InRelease")
		file := fetch.File{URL: "dists/" + suite + "/InRelease", Size: maxReleaseSize}
		if err := s.Mirrors.download(ctx, bases, file, path, func(int64) {}); err != nil {
			return err
		}
		data, err := os.ReadFile(path)
		if err == nil {
			found, err = parseRelease(data)
		}
		return err
	})
	return found, err
}

func (s Store) readPackages(ctx context.Context, bases []string, suite string, release *release, name string,
	step *progress.Step, found func(string, profiles.Package),
) error {
	file, ok := release.index(name)
	if !ok {
		return fmt.Errorf("it does not list %s", name)
	}
	file.URL = "dists/" + suite + "/" + name
	step.Expect(file.Size)
	path, err := s.blob(ctx, bases, file, step)
	if err != nil {
		return err
	}
	packed, err := os.Open(path)
	if err != nil {
		return err
	}
	defer packed.Close()
	text, err := decompress(packed, filepath.Ext(name))
	if err != nil {
		return err
	}
	defer text.Close()
	return readParagraphs(text, func(fields map[string]string) { found(fields["Package"], packageOf(fields)) })
}

func packageOf(fields map[string]string) profiles.Package {
	size, _ := strconv.ParseInt(fields["Size"], 10, 64) // offer drops a package without a size.
	return profiles.Package{
		Version: fields["Version"], Path: fields["Filename"], Size: size, SHA256: fields["SHA256"],
		Depends:   joinRelations(fields["Pre-Depends"], fields["Depends"]),
		Provides:  fields["Provides"],
		Conflicts: joinRelations(fields["Conflicts"], fields["Breaks"]),
	}
}

func joinRelations(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + ", " + b
}

func (i Index) offer(name string, pkg profiles.Package) {
	if pkg.Size <= 0 || !sha256Hex.MatchString(pkg.SHA256) || !fs.ValidPath(pkg.Path) {
		return
	}
	if old, ok := i[name]; !ok || compareVersions(pkg.Version, old.Version) > 0 {
		i[name] = pkg
	}
}

// compareVersions orders versions as dpkg does. A malformed one is older than any other.
func compareVersions(a, b string) int {
	first, _ := version.Parse(a)
	second, _ := version.Parse(b)
	return version.Compare(first, second)
}

func (s Store) readKeys(ctx context.Context, index Index, fingerprints []string) (openpgp.EntityList, error) {
	if _, ok := index[keyringPackage]; !ok {
		return nil, errors.New("it has no " + keyringPackage)
	}
	files, err := s.Tree(ctx, index, []string{keyringPackage})
	if err != nil {
		return nil, err
	}
	keyring, err := files.ReadFile(keyringPath)
	if err != nil {
		return nil, err
	}
	return trustedKeys(keyring, fingerprints)
}
