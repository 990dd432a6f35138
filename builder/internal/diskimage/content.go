package diskimage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/installer"
)

// Content is an image, from which every format is made. It is safe for concurrent use.
type Content struct {
	root     *os.File
	head     bootdisk.Head
	encoded  sparse.Sized
	pin      installer.Pin
	hashTree []byte

	mu sync.Mutex
	// boots holds the boot partitions by sector size. Each has a copy of the UKI.
	boots map[int]*bootdisk.Boot
}

// Compose hashes the root. It calls hashed from several goroutines with each number of bytes done.
func Compose(ctx context.Context, spec Spec, hashed func(int64)) (*Content, error) {
	root, err := os.Open(spec.Root)
	if err != nil {
		return nil, err
	}
	c := &Content{root: root, boots: map[int]*bootdisk.Boot{}}
	if err := c.compose(ctx, spec, hashed); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return c, nil
}

func (c *Content) compose(ctx context.Context, spec Spec, hashed func(int64)) (err error) {
	c.head = bootdisk.Head{Image: spec.Image, BIOS: spec.BIOS}
	if c.head.RootSize, err = c.root.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	if err := spec.check(c.head.RootSize); err != nil {
		return err
	}
	if c.head.Loader, err = spec.Keys.Sign(spec.Loader); err != nil {
		return fmt.Errorf("sign the boot loader: %w", err)
	}
	if c.head.Salt, err = spec.salt(); err != nil {
		return err
	}
	tree, err := verity.Build(ctx, c.root, c.head.RootSize, c.head.Salt, hashed)
	if err != nil {
		return fmt.Errorf("hashing %s: %w", spec.Root, err)
	}
	c.head.RootHash, c.hashTree = tree.Root, tree.Device
	if c.head.UKI, err = spec.assembleUKI(tree.Root); err != nil {
		return err
	}
	c.encoded, c.pin, err = c.head.Encode()
	return err
}

// Close ends the use of the content, and of its disks and readers.
func (c *Content) Close() error { return c.root.Close() }

// RootHash names the image.
func (c *Content) RootHash() string { return c.pin.RootHash }

// Pin is what an installer checks the root file by.
func (c *Content) Pin() installer.Pin { return c.pin }

func (c *Content) rootFilesystem() *io.SectionReader {
	return io.NewSectionReader(c.root, 0, c.head.RootSize)
}

// RootFile returns a new reader of the root file, and its size.
func (c *Content) RootFile() (io.Reader, int64) {
	return io.MultiReader(io.NewSectionReader(c.encoded, 0, c.encoded.Size()), c.rootFilesystem()), c.encoded.Size() + c.head.RootSize
}

// Disk returns the image as a disk of size bytes, with sectors of 512 or 4096.
func (c *Content) Disk(size int64, sectorSize int) (sparse.Source, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.boots[sectorSize] == nil {
		// It works in memory, for less than a second.
		boot, err := c.head.Boot(context.Background(), sectorSize)
		if err != nil {
			return nil, err
		}
		c.boots[sectorSize] = boot
	}
	return c.boots[sectorSize].Disk(size, c.rootFilesystem(), bytes.NewReader(c.hashTree))
}
