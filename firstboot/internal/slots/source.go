package slots

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// Inventory lists the blocks that an image need not bring.
func (d *Disk) Inventory(ctx context.Context) (inventory delta.Inventory, err error) {
	err = d.withBase(ctx, func(base delta.Base, _ verity.Digest) error {
		idle, err := os.Open(d.root.Path(d.idle.root))
		if err != nil {
			return err
		}
		defer func() { _ = idle.Close() }()
		inventory, err = delta.TakeInventory(ctx, base, io.NewSectionReader(idle, 0, d.size))
		return err
	})
	return inventory, err
}

// RunningImage lends the running slot as a source for delta.Write.
func (d *Disk) RunningImage(ctx context.Context, use func(delta.Image) error) error {
	image, err := d.readImage("")
	if err != nil {
		return err
	}
	return d.withBase(ctx, func(base delta.Base, salt verity.Digest) error {
		digest, err := digestOf(base.UKI)
		if err != nil {
			return err
		}
		return use(delta.Image{UKI: base.UKI, Root: base.Root, Description: delta.Description{
			APIVersion: imagemeta.APIVersion, Image: image, RootHash: d.hash, Salt: salt,
			RootSize: base.Root.Size(), UKISize: base.UKI.Size(), UKIDigest: digest,
		}})
	})
}

// withBase reads the running root beneath dm-verity, which saves hashing it: whoever receives its
// blocks verifies the result.
func (d *Disk) withBase(ctx context.Context, use func(base delta.Base, salt verity.Digest) error) error {
	size, salt, err := d.runningSuperblock()
	if err != nil {
		return fmt.Errorf("the running slot: %w", err)
	}
	root, err := os.Open(d.root.Path(d.running.root))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return d.withESP(ctx, func() error {
		running, err := d.runningEntry()
		if err != nil {
			return err
		}
		file, err := os.Open(d.root.Path(running.uki()))
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		uki, err := sparse.FromFile(file)
		if err != nil {
			return err
		}
		return use(delta.Base{UKI: uki, Root: io.NewSectionReader(root, 0, size)}, salt)
	})
}

func (d *Disk) runningSuperblock() (size int64, salt verity.Digest, err error) {
	tree, err := os.Open(d.root.Path(d.running.hash))
	if err != nil {
		return 0, salt, err
	}
	defer func() { _ = tree.Close() }()
	return verity.ReadSuperblock(io.NewSectionReader(tree, 0, verity.BlockSize), d.hash)
}

func digestOf(data sparse.Sized) (verity.Digest, error) {
	h := sha256.New()
	_, err := io.CopyBuffer(h, io.NewSectionReader(data, 0, data.Size()), make([]byte, 1<<20))
	return verity.Digest(h.Sum(nil)), err
}
