package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// writePaths removes from the leaves up, and then writes from the top down.
func writePaths(root host.Root, extras map[string]nodeconfig.Extra) error {
	var errs []error
	paths := slices.Sorted(maps.Keys(extras))
	for _, path := range slices.Backward(paths) {
		if extras[path].Kind == nodeconfig.ExtraAbsent {
			errs = append(errs, remove(root.Path(path)))
		}
	}
	for _, path := range paths {
		if extras[path].Kind == nodeconfig.ExtraAbsent {
			continue
		}
		if err := write(root, path, extras[path]); err != nil {
			errs = append(errs, fmt.Errorf("write Butane's %s: %w", path, err))
		}
	}
	return errors.Join(errs...)
}

// remove leaves a folder that holds anything.
func remove(name string) error {
	err := os.Remove(name)
	switch {
	case err == nil:
		return syncDir(filepath.Dir(name))
	case isMissing(err) || errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EBUSY):
		return nil
	}
	return err
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

func write(root host.Root, path string, extra nodeconfig.Extra) error {
	uid, gid, err := ownerOf(root, extra)
	if err != nil {
		return err
	}
	name, isDir := root.Path(path), extra.Kind == nodeconfig.ExtraDirectory
	// A rename replaces a file or a link, but neither a folder nor with one.
	if info, err := os.Lstat(name); err == nil && info.IsDir() != isDir {
		if err := os.Remove(name); err != nil {
			return fmt.Errorf("%w; move it away on the node, or choose another path", err)
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	switch extra.Kind {
	case nodeconfig.ExtraDirectory:
		err = writeDir(name, extra.Mode, uid, gid)
	case nodeconfig.ExtraLink:
		// host.Root.Symlink would make a relative target absolute.
		if err = renameio.Symlink(extra.Target, name); err == nil {
			err = os.Lchown(name, uid, gid)
		}
	default:
		err = writeFile(name, extra, uid, gid)
	}
	for err == nil && path != "/" {
		path = filepath.Dir(path)
		err = syncDir(root.Path(path))
	}
	return err
}

func writeDir(name string, mode fs.FileMode, uid, gid int) error {
	if err := os.Mkdir(name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := os.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	return errors.Join(own(dir, mode, uid, gid), dir.Sync(), dir.Close())
}

// writeFile sets the owner before the file has its name, which host.Root.WriteFile cannot.
func writeFile(name string, extra nodeconfig.Extra, uid, gid int) error {
	file, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(extra.Data); err != nil {
		return err
	}
	if err := own(file.File, extra.Mode, uid, gid); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// syncDir passes over the read-only root, whose filesystem cannot sync.
func syncDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EROFS) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}

func syncFilesystem(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(dir.Fd())), dir.Close())
}
