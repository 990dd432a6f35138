package profiles

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/imgctl/imgctl/internal/invalid"
)

var (
	sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)
	goRelease = regexp.MustCompile(`^go1\.\d+\.\d+$`)
)

func parseLock(name string, data []byte) (*Lock, error) {
	var lock Lock
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		err = json.Unmarshal(data, &lock)
	}
	if err == nil && lock.Kind == LockKind && lock.APIVersion != APIVersion {
		return nil, invalid.Errorf("%s has version %q, and this imgctl reads %s: use a newer imgctl", name, lock.APIVersion, APIVersion)
	}
	if err == nil {
		err = lock.validate()
	}
	if err != nil {
		return nil, invalid.Errorf("%s is damaged: %w\nRestore it from version control, or write it anew with `imgctl lock --update`", name, err)
	}
	return &lock, nil
}

// validate refuses values that could not have come from locking: they end up in paths and URLs.
func (l *Lock) validate() error {
	if l.Kind != LockKind {
		return errors.New("its kind is not " + LockKind)
	}
	if !goRelease.MatchString(l.Go.Version) {
		return fmt.Errorf("%q is not a Go release", l.Go.Version)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Debian.Packages)) {
		pkg := l.Debian.Packages[name]
		if !sha256Hex.MatchString(pkg.SHA256) || pkg.Size <= 0 || !fs.ValidPath(pkg.Archive+"/"+pkg.Path) {
			return fmt.Errorf("package %s has no valid digest, size and path", name)
		}
	}
	for _, set := range slices.Sorted(maps.Keys(l.Debian.Sets)) {
		for _, name := range l.Debian.Sets[set].Resolved {
			if _, ok := l.Debian.Packages[name]; !ok {
				return fmt.Errorf("the set %s names the package %s, which is not pinned", set, name)
			}
		}
	}
	errs := []error{l.validateReleases(), l.validateDownloads()}
	for arch := range l.Arches {
		errs = append(errs, l.For(arch).validate())
	}
	return errors.Join(errs...)
}
