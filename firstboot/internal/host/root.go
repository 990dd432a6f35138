// Package host is firstbootd's only way to the machine: its files, its programs and its kernel.
package host

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/imgctl/imgctl/internal/disk/wholefile"
)

// Root is the folder that stands for the machine's /.
type Root string

// Path returns where the machine's path lies.
func (r Root) Path(path string) string { return filepath.Join(string(r), path) }

// ReadFile reads a file of the machine.
func (r Root) ReadFile(path string) ([]byte, error) { return os.ReadFile(r.Path(path)) }

// ReadJSON decodes a file of the machine.
func (r Root) ReadJSON(path string, into any) error {
	data, err := r.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// ReadFiles reads the files of a folder, by name.
func (r Root) ReadFiles(dir string) (map[string][]byte, error) {
	entries, err := os.ReadDir(r.Path(dir))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, entry := range entries {
		if files[entry.Name()], err = r.ReadFile(dir + "/" + entry.Name()); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Exists reports whether path leads anywhere, following links.
func (r Root) Exists(path string) bool {
	_, err := os.Stat(r.Path(path))
	return err == nil
}

// WriteFile replaces a file, and returns once a power cut cannot undo that.
func (r Root) WriteFile(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(r.Path(path))
	if err := makeDir(dir); err != nil {
		return err
	}
	if err := wholefile.Replace(r.Path(path), data, mode); err != nil {
		return err
	}
	return syncDir(dir)
}

// Symlink makes path a link to target, as durably as WriteFile.
func (r Root) Symlink(target, path string) error {
	if err := renameio.Symlink(r.Path(target), r.Path(path)); err != nil {
		return err
	}
	return syncDir(filepath.Dir(r.Path(path)))
}

// Remove removes the paths, with all that is under them.
func (r Root) Remove(paths ...string) error {
	var errs []error
	for _, path := range paths {
		errs = append(errs, os.RemoveAll(r.Path(path)))
	}
	return errors.Join(errs...)
}

func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
