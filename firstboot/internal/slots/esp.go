package slots

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"sync"

	"github.com/imgctl/imgctl/internal/disk/grubcfg"
)

const (
	espDir     = "/run/imgctl/esp"
	espOptions = "nodev,nosuid,noexec,noatime,umask=0077"
	ukiDir     = espDir + "/" + grubcfg.UKIDir
	grubDir    = espDir + "/" + grubcfg.Dir
	// pendingName is one that neither boot loader looks at.
	pendingName = "pending.tmp"
)

// espMount counts the users of the EFI system partition, which is mounted only while there are any.
type espMount struct {
	device string
	mu     sync.Mutex
	users  int
}

func (d *Disk) withESP(ctx context.Context, use func() error) error {
	if err := d.holdESP(ctx); err != nil {
		return fmt.Errorf("the EFI system partition cannot be mounted: %w; run fsck.fat on %s", err, d.esp.device)
	}
	defer d.releaseESP(context.WithoutCancel(ctx))
	return use()
}

func (d *Disk) holdESP(ctx context.Context) error {
	d.esp.mu.Lock()
	defer d.esp.mu.Unlock()
	if !d.isMounted(espDir) {
		// FAT has no journal, and Linux turns it read-only at a file that a power cut left half made.
		// The check also fails when it has repaired something, so the mount decides.
		_ = d.exec(context.WithoutCancel(ctx), "fsck.fat", "-a", d.esp.device)
		if err := d.mount(ctx, "vfat", espOptions, d.esp.device, espDir); err != nil {
			return err
		}
	}
	d.esp.users++
	return nil
}

func (d *Disk) releaseESP(ctx context.Context) {
	d.esp.mu.Lock()
	defer d.esp.mu.Unlock()
	if d.esp.users--; d.esp.users == 0 {
		_ = d.unmount(ctx, espDir) // All is synced, and the next user takes the mount over.
	}
}

// create gives a file its name only once it is whole on the disk.
func (d *Disk) create(name string, write func(*os.File) error) error {
	pending := path.Join(path.Dir(name), pendingName)
	f, err := os.OpenFile(d.root.Path(pending), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, d.root.Remove(pending))
	}
	return d.rename(pending, name)
}

// rename syncs the file too, since on FAT that is what writes its size into the new entry.
func (d *Disk) rename(from, to string) error {
	if from == to {
		return nil
	}
	if err := os.Rename(d.root.Path(from), d.root.Path(to)); err != nil {
		return err
	}
	f, err := os.Open(d.root.Path(to))
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close(), d.root.SyncDir(path.Dir(to)))
}

// writeEnv overwrites the block in place, as GRUB does. All that changes lies in its first sector.
func (d *Disk) writeEnv(env grubcfg.Env) error {
	f, err := os.OpenFile(d.root.Path(espDir+"/"+grubcfg.EnvPath), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(env.Marshal())
	return errors.Join(err, f.Sync(), f.Close())
}
