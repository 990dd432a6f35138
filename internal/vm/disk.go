package vm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/qcow2"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/wholefile"
	"github.com/imgctl/imgctl/internal/invalid"
)

// ErrImageChanged means that the disk in a machine's folder was made from another image.
var ErrImageChanged = errors.New("its disk was made from a different image")

// base is the image under a machine's copy-on-write disk.
type base struct {
	format string
	size   int64
	// id digests the partition table, whose UUIDs derive from all that an imgctl image holds.
	id string
}

func readBase(path string) (base, error) {
	f, err := os.Open(path)
	if err != nil {
		return base{}, err
	}
	defer func() { _ = f.Close() }()
	src, format, err := qcow2.Open(f)
	if err != nil {
		return base{}, err
	}
	h := sha256.New()
	if _, err := io.Copy(h, io.NewSectionReader(src, 0, disk.TableSize)); err != nil {
		return base{}, err
	}
	return base{format: format, size: src.Size(), id: fmt.Sprintf("%s %d %x\n", format, src.Size(), h.Sum(nil))}, nil
}

// diskSize returns the size for a new disk, in whole MiB.
func (b base) diskSize(asked int64) (int64, error) {
	if asked == 0 {
		asked = max(b.size, disk.DefaultSize(disk.DefaultSlotSize))
		// A raw image ends after slot A, so this much again holds slot B, whatever its size.
		if b.format == "raw" {
			asked = max(asked, 2*b.size+2*disk.MinStateSize)
		}
	}
	if asked < b.size {
		return 0, invalid.Errorf("a disk of %d MiB cannot hold the image: make it at least %d MiB", asked/disk.MiB, (b.size+disk.MiB-1)/disk.MiB)
	}
	return (asked + disk.MiB - 1) / disk.MiB * disk.MiB, nil
}

func prepareDisk(cfg Config) error {
	if cfg.Image == "" {
		return prepareBlankDisk(filepath.Join(cfg.Dir, diskName), cmp.Or(cfg.DiskSize, disk.DefaultSize(disk.DefaultSlotSize)))
	}
	image, err := filepath.Abs(cfg.Image)
	if err != nil {
		return err
	}
	b, err := readBase(image)
	if err != nil {
		return invalid.Errorf("cannot boot %s: %w", cfg.Image, err)
	}
	diskPath, idPath := filepath.Join(cfg.Dir, diskName), filepath.Join(cfg.Dir, baseIDName)
	if !exists(diskPath) {
		err = createDisk(diskPath, idPath, b, cfg.DiskSize)
	} else if id, readErr := os.ReadFile(idPath); readErr != nil || string(id) != b.id {
		// Old writes over a new image would be silent corruption.
		err = invalid.Errorf("cannot boot the machine in %s: %w; delete the folder to start afresh", cfg.Dir, ErrImageChanged)
	}
	if err != nil {
		return err
	}
	// Through a link, the image may move between boots and its path may be of any length.
	return renameio.Symlink(image, filepath.Join(cfg.Dir, baseName))
}

func prepareBlankDisk(path string, size int64) error {
	if exists(path) {
		return nil
	}
	var blank bytes.Buffer
	if err := qcow2.Write(context.Background(), &blank, sparse.NewDisk(size)); err != nil {
		return err
	}
	return wholefile.Replace(path, blank.Bytes(), 0o600)
}

func createDisk(path, idPath string, b base, asked int64) error {
	size, err := b.diskSize(asked)
	if err != nil {
		return err
	}
	overlay, err := qcow2.Overlay(size, qcow2.Backing{Path: baseName, Format: b.format})
	if err != nil {
		return err
	}
	if err := wholefile.Replace(idPath, []byte(b.id), 0o600); err != nil {
		return err
	}
	return wholefile.Replace(path, overlay, 0o600)
}
