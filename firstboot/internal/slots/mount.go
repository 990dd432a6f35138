package slots

import (
	"context"
	"errors"
	"io/fs"
	"os"
)

// isMounted counts a folder that cannot be read, as a damaged slot's.
func (d *Disk) isMounted(dir string) bool {
	entries, err := os.ReadDir(d.root.Path(dir))
	return len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist)
}

func (d *Disk) mount(ctx context.Context, kind, options, device, dir string) error {
	if err := d.root.MakeDir(dir); err != nil {
		return err
	}
	return d.exec(ctx, "mount", "-t", kind, "-o", options, device, dir)
}

// unmount removes the mount point too, which makes other mount namespaces let go of their copies.
func (d *Disk) unmount(ctx context.Context, dir string) error {
	if d.isMounted(dir) {
		if err := d.exec(ctx, "umount", dir); err != nil {
			return err
		}
	}
	if err := os.Remove(d.root.Path(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
