// Package output puts a build's files in place whole, and tells when they are there already.
package output

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

const (
	stagingName = ".imgctl-partial"
	lockPoll    = 100 * time.Millisecond
)

// Folder is an output folder that one build has the sole use of.
type Folder struct {
	dir, stampPath string
	lock           *flock.Flock
	note           func(string)
}

// Open makes the folder, and waits if another build has to finish with it first. note receives
// remarks for the user.
func Open(ctx context.Context, dir string, store *cache.Cache, note func(string)) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return nil, fmt.Errorf("make the output folder: %w\nChoose another with -o", err)
	}
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryLock()
	if err == nil && !free {
		note("Waiting for another build that writes to " + dir)
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("lock the output folder: %w", err)
	}
	return &Folder{dir: dir, stampPath: filepath.Join(store.Dir(), "outputs", cache.Key(dir)), lock: lock, note: note}, nil
}

// Close lets other builds use the folder.
func (f *Folder) Close() error { return f.lock.Close() }

// Publish has write make synced files in a hidden folder, and then moves those that its manifest
// lists into place. Until then, what an earlier build wrote stays as it is. document is
// given the manifest of all the folder's images.
func (f *Folder) Publish(inputs string, write func(staging string) (imagemeta.Manifest, error),
	document func(imagemeta.Manifest) ([]Document, error),
) (imagemeta.Manifest, error) {
	staging := filepath.Join(f.dir, stagingName)
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o755)); err != nil {
		return imagemeta.Manifest{}, fmt.Errorf("write to the output folder: %w\nChoose another with -o", err)
	}
	defer os.RemoveAll(staging)

	manifest, err := write(staging)
	if err != nil {
		return manifest, err
	}
	last, next := f.lastStamp(), stamp{Inputs: inputs, Files: map[string]string{}}
	kept := f.carryOver(last, inputs, manifest)
	if slices.ContainsFunc(kept, func(file imagemeta.File) bool { return imagemeta.HasInstaller(file.Format) }) {
		manifest.InstallerArgs = last.Manifest.InstallerArgs
	}
	manifest.Files = slices.SortedFunc(slices.Values(slices.Concat(manifest.Files, kept)), func(a, b imagemeta.File) int { return strings.Compare(a.Name, b.Name) })
	documents, err := document(manifest)
	if err != nil {
		return manifest, err
	}
	names, err := writeListings(staging, &manifest, documents)
	if err != nil {
		return manifest, err
	}
	// The listings go first and come back last, so that they never describe other images.
	for _, name := range []string{imagemeta.ChecksumsName, imagemeta.ManifestName} {
		if err := os.Remove(filepath.Join(f.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return manifest, err
		}
	}
	next.Manifest = manifest
	for _, name := range names {
		if !slices.ContainsFunc(kept, func(file imagemeta.File) bool { return file.Name == name }) {
			if err := os.Rename(filepath.Join(staging, name), filepath.Join(f.dir, name)); err != nil {
				return manifest, err
			}
		}
		next.Files[name] = f.state(name)
	}
	// Without its stamp the next build merely does the work again.
	if data, err := json.Marshal(next); err == nil && os.MkdirAll(filepath.Dir(f.stampPath), 0o755) == nil {
		_ = renameio.WriteFile(f.stampPath, data, 0o644)
	}
	return manifest, nil
}
