package profiles

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// LockKind is the kind of a lock file.
const LockKind = "Lock"

// Lock pins every input of a build by digest. It names no mirror and no profile.
type Lock struct {
	APIVersion string               `json:"apiVersion"`
	Kind       string               `json:"kind"`
	Arch       string               `json:"arch"`
	Origin     string               `json:"origin"`
	Go         Toolchain            `json:"go"`
	Debian     Debian               `json:"debian"`
	Components map[string]Component `json:"components"`
	// Releases is keyed by part.
	Releases map[string]Release `json:"releases,omitempty"`
	// Images maps each reference to the digest of its manifest for Arch.
	Images map[string]string `json:"images,omitempty"`
	// Downloads is keyed by URL.
	Downloads map[string]Download `json:"downloads,omitempty"`
	Catalog   Catalog             `json:"catalog,omitzero"`
	// Arches is keyed by architecture, and lacks Arch.
	Arches map[string]Target `json:"arches,omitempty"`
	// Older and Parts are only in the shared lock. Older is keyed by a minor of Kubernetes, such as 1.35.
	Older map[string]Minor `json:"older,omitempty"`
	Parts map[string]Share `json:"parts,omitempty"`

	shared bool
}

// Toolchain pins the Go release that compiles everything.
type Toolchain struct {
	Version string `json:"version"`
	// Sums holds the toolchain module's hash for each kind of build host, such as linux-amd64.
	Sums map[string]string `json:"sums"`
}

// Debian pins packages.
type Debian struct {
	Suite string `json:"suite"`
	// Sets says which packages make up the root, each container image and each build tool.
	Sets     map[string]PackageSet `json:"sets"`
	Packages map[string]Package    `json:"packages"`
}

// PackageSet is a list of packages that were asked for, and what that came to with dependencies.
type PackageSet struct {
	Wanted   []string `json:"wanted"`
	Resolved []string `json:"resolved"`
}

// Package pins one .deb file.
type Package struct {
	Version string `json:"version"`
	// Archive is debian or debian-security, and Path lies below it.
	Archive string `json:"archive"`
	Path    string `json:"path"`
	Size    int64  `json:"size"`
	SHA256  string `json:"sha256"`
	// Date is when the archive held the file, and so which snapshot still does.
	Date time.Time `json:"date"`
	// The relations let a later lock add packages without moving this one.
	Depends   string `json:"depends,omitempty"`
	Provides  string `json:"provides,omitempty"`
	Conflicts string `json:"conflicts,omitempty"`
}

// Component pins an upstream Go module and every module that its programs import.
type Component struct {
	Module  string `json:"module"`
	Version string `json:"version"`
	// Imports is a digest of the packages and build tags that GoMod was settled for.
	Imports string `json:"imports"`
	// GoMod and GoSum are the lines of the module files that it is compiled with.
	GoMod []string `json:"goMod"`
	GoSum []string `json:"goSum"`
}

// LockPath is where the profile's own lock lies. It is empty for a shipped profile.
func (p *Profile) LockPath() string {
	if p.Path == "" {
		return ""
	}
	return lockBeside(p.Path)
}

func lockBeside(profilePath string) string {
	return strings.TrimSuffix(profilePath, filepath.Ext(profilePath)) + ".lock"
}

// ReadLock reads the profile's lock. A profile without one uses that of the profile it extends,
// and at last what it needs of the shared lock.
func (p *Profile) ReadLock() (*Lock, error) {
	for _, path := range append([]string{p.Path}, p.Parents...) {
		if path == "" {
			continue
		}
		if lock, err := ReadLockFile(lockBeside(path)); !errors.Is(err, fs.ErrNotExist) {
			return lock, err
		}
	}
	lock, err := SharedLock()
	if err == nil {
		lock = lock.WithMinor(p.Kubernetes)
		lock.narrow(p)
	}
	return lock, err
}

// ReadLockFile reads a lock by its own path.
func ReadLockFile(path string) (*Lock, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the lock: %w", err)
	}
	return parseLock(path, data)
}

// Marshal returns the lock as it is stored: JSON with sorted keys, so that diffs are small.
func (l *Lock) Marshal() []byte {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(l); err != nil {
		panic(err) // Only strings, numbers and parsed dates are encoded.
	}
	return []byte(text.String())
}
