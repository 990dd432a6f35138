package diskimage

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
)

// Report says what Verify found whole.
type Report struct {
	Format   string `json:"format"`
	RootHash string `json:"rootHash"`
	// Checked names the parts that passed.
	Checked []string `json:"checked"`
}

// Verify checks every byte of an image's disk against the digests that the image carries, and the
// file against a SHA256SUMS beside it. It finds damage, not forgery.
func Verify(ctx context.Context, path string) (Report, error) {
	im, err := open(path)
	if err != nil {
		return Report{}, err
	}
	defer im.close()
	if im.update != nil {
		return im.verifyUpdate(ctx)
	}
	if len(im.partitions) > imagePartitions {
		return Report{}, invalid.Errorf("%s has been booted, which adds partitions and changes the EFI system partition; "+
			"verify a copy that has never been", path)
	}

	report := Report{Format: im.format, Checked: []string{"partition tables", "boot loader and UKI", "root filesystem", "hash tree", "free space"}}
	report.RootHash, err = im.verifyDisk(ctx)
	if err == nil {
		var listed bool
		if listed, err = im.verifyChecksum(ctx); listed {
			report.Checked = append(report.Checked, imagemeta.ChecksumsName)
		}
	}
	switch {
	case ctx.Err() != nil:
		return Report{}, ctx.Err()
	case err != nil:
		return Report{}, im.damaged(err)
	}
	return report, nil
}

func (im *image) verifyDisk(ctx context.Context) (rootHash string, err error) {
	id := bootdisk.Identity{SlotSize: im.partitions[rootPartition].Size, SectorSize: im.sectorSize}
	layout := disk.NewLayout(id.SlotSize)
	if im.size < disk.ImageSize(id.SlotSize) {
		return "", errors.New("the partition table ends the disk before the end of slot A")
	}
	if err := sparse.ReadFull(im.src, id.BootCode[:], 0); err != nil {
		return "", err
	}
	if id.Boot, err = bootdisk.BootUUID(ctx, im.src, id.BootCode); err != nil {
		return "", err
	}
	if id.Boot.String() != im.partitions[espPartition].UUID {
		return "", errors.New("the MBR's code, a boot loader, the UKI or the rest of the boot partitions changed after the build")
	}
	info, root, err := im.describe()
	if err != nil {
		return "", err
	}
	id.Arch, id.Root = info.Image.Arch, root
	if err := im.verifyTables(id); err != nil {
		return "", err
	}
	dataSize, hashSize, err := verity.Check(ctx, im.partition(rootPartition), im.partition(hashPartition), root)
	if err != nil {
		return "", err
	}
	return info.RootHash, errors.Join(
		im.verifyEmpty(ctx, layout.A.Root.Offset+dataSize, layout.A.Root.End()),
		im.verifyEmpty(ctx, layout.A.Hash.Offset+hashSize, im.size-disk.TableSize),
	)
}

// verifyTables compares both tables with fresh ones, because their CRCs leave bytes uncovered.
func (im *image) verifyTables(id bootdisk.Identity) error {
	first, last, err := id.Tables(im.size)
	if err != nil {
		return err
	}
	if err := im.verifyTable("primary", first, 0); err != nil {
		return err
	}
	return im.verifyTable("backup", last, im.size-disk.TableSize)
}

func (im *image) verifyTable(name string, want []byte, offset int64) error {
	got := make([]byte, len(want))
	if err := sparse.ReadFull(im.src, got, offset); err != nil {
		return fmt.Errorf("reading the %s partition table: %w", name, err)
	}
	if !bytes.Equal(got, want) {
		return fmt.Errorf("the %s partition table changed after the build", name)
	}
	return nil
}

func (im *image) verifyEmpty(ctx context.Context, from, to int64) error {
	return sparse.Walk(ctx, im.src, from, to, func(offset int64, _ []byte) error {
		return fmt.Errorf("the free space has data near offset %d", offset)
	})
}
