package slots

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/verity"
)

const (
	// syncEvery bounds what a power cut loses, and what etcd's own syncs may have to queue behind.
	syncEvery    = 32 * disk.MiB
	mismatchCure = "send it again; if that fails too, check the image with `imgctl verify`, and this machine's disk"
)

// writeRoot writes the idle slot's root, reads it back, and writes its hash tree.
func (d *Disk) writeRoot(ctx context.Context, incoming *delta.Receiver, base delta.Base) error {
	var tree verity.Tree
	err := d.writeDevice(d.idle.root, func(f *os.File) (err error) {
		if err := incoming.Root(ctx, &paced{file: f}, base); err != nil {
			return err
		}
		if err := flush(f); err != nil {
			return err
		}
		tree, err = verity.Build(ctx, f, incoming.RootSize, incoming.Salt, func(int64) {})
		return err
	})
	if err != nil {
		return err
	}
	if tree.Root != incoming.RootHash {
		return errors.New("the root that was written does not match its root hash: " + mismatchCure)
	}
	return d.writeDevice(d.idle.hash, func(f *os.File) error {
		_, err := f.WriteAt(tree.Device, 0)
		return err
	})
}

// writeDevice opens a partition exclusively, which fails if anything still has it mapped or mounted.
func (d *Disk) writeDevice(device string, write func(*os.File) error) error {
	f, err := os.OpenFile(d.root.Path(device), os.O_RDWR|os.O_EXCL, 0)
	if err == nil {
		err = errors.Join(write(f), flush(f), f.Close())
	}
	if err != nil {
		return fmt.Errorf("writing the idle slot: %w", err)
	}
	return nil
}

// flush also drops the file's cache, so that the next read shows what the disk holds.
func flush(f *os.File) error {
	if err := f.Sync(); err != nil {
		return err
	}
	return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
}

type paced struct {
	file     *os.File
	unsynced int64
}

func (p *paced) WriteAt(data []byte, offset int64) (int, error) {
	n, err := p.file.WriteAt(data, offset)
	if p.unsynced += int64(n); err == nil && p.unsynced >= syncEvery {
		p.unsynced, err = 0, flush(p.file)
	}
	return n, err
}
