package slots

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/firstboot/internal/blockdev"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

const (
	// IdleDir is where the idle slot's root is mounted.
	IdleDir = "/run/imgctl/idle"
	// lockDir keeps `firstbootd layers` from attaching a slot that the daemon is emptying.
	lockDir    = "/run/imgctl/slots"
	mappedName = "imgctl-idle"
	busyTries  = 60
)

type attachment struct {
	hash  verity.Digest
	image imagemeta.Image
}

// Idle describes the idle slot's image, once it is attached. It never waits.
func (d *Disk) Idle() (rootHash string, image imagemeta.Image, ok bool) {
	if a := d.attached.Load(); a != nil {
		return a.hash.String(), a.image, true
	}
	return "", imagemeta.Image{}, false
}

// Attach mounts the idle slot's image, if there is one, at IdleDir under dm-verity.
func (d *Disk) Attach(ctx context.Context) error {
	unlock, err := d.root.Lock(ctx, lockDir)
	if err != nil {
		return err
	}
	defer unlock()
	hash, filled, err := d.idleHash()
	if err != nil || !filled {
		return err
	}
	if err := d.mountIdle(ctx, hash); err != nil {
		return fmt.Errorf("the idle slot's image cannot be opened: %w; stage an image again", err)
	}
	image, err := d.readImage(IdleDir)
	if err != nil {
		return err
	}
	d.attached.Store(&attachment{hash, image})
	return nil
}

func (d *Disk) mountIdle(ctx context.Context, hash verity.Digest) error {
	if d.isMounted(IdleDir) {
		return nil
	}
	if _, open := blockdev.Mapped(d.root, mappedName); !open {
		if err := d.exec(ctx, "veritysetup", "open", d.idle.root, mappedName, d.idle.hash, hash.String()); err != nil {
			return err
		}
	}
	return d.mount(ctx, "erofs", "ro,nodev,nosuid", "/dev/mapper/"+mappedName, IdleDir)
}

func (d *Disk) readImage(dir string) (image imagemeta.Image, err error) {
	if err := d.root.ReadJSON(dir+imagemeta.ImagePath, &image); err != nil {
		return image, fmt.Errorf("reading a slot's image document: %w", err)
	}
	return image, nil
}

// emptyIdle leaves the idle slot unused, and empty in the partition table.
func (d *Disk) emptyIdle(ctx context.Context) error {
	unlock, err := d.root.Lock(ctx, lockDir)
	if err != nil {
		return err
	}
	defer unlock()
	// Without its boot entry it is no image to go on to, even if it stays mounted.
	d.attached.Store(nil)
	for try := 1; ; try++ {
		err := d.detach(ctx)
		if err == nil {
			break
		}
		if try == busyTries || sequence.Sleep(ctx, d.pause) != nil {
			return fmt.Errorf("the idle slot is still in use: %w; stop what uses %s, or reboot the node, and try again", err, IdleDir)
		}
	}
	if _, filled, err := d.idleHash(); err != nil || !filled {
		return err
	}
	return d.labelIdle(disk.EmptyLabel, disk.EmptyLabel, uuid.New(), uuid.New())
}

func (d *Disk) detach(ctx context.Context) error {
	if err := d.unmount(ctx, IdleDir); err != nil {
		return err
	}
	if _, open := blockdev.Mapped(d.root, mappedName); !open {
		return nil
	}
	return d.exec(ctx, "veritysetup", "close", mappedName)
}

func (d *Disk) labelIdle(rootLabel, hashLabel string, rootID, hashID uuid.UUID) error {
	return blockdev.Share(d.root, d.name, func(t bootdisk.Target) error {
		return bootdisk.Relabel(t,
			bootdisk.Partition{Number: d.idle.number, Label: rootLabel, UUID: rootID},
			bootdisk.Partition{Number: d.idle.number + 1, Label: hashLabel, UUID: hashID})
	})
}
