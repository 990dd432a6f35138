package diskimage

import (
	"context"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
)

// readUpdate reports whether the file is an update file, whole or not.
func (im *image) readUpdate() (bool, error) {
	update, err := delta.OpenUpdate(im.src)
	// A fault in reading is left for the partition table's reader to meet and explain.
	if errors.Is(err, bootdisk.ErrNotUpdate) || err != nil && !invalid.Is(err) {
		return false, nil
	} else if err != nil {
		return true, im.damagedUpdate(err)
	}
	im.update, im.format = &update, imagemeta.FormatUpdate
	return true, nil
}

// damagedUpdate drops the mark of invalid input, since damage has its own exit status here.
func (im *image) damagedUpdate(cause error) error {
	return fmt.Errorf("cannot use %s: %s", im.file.Name(), cause.Error())
}

func (im *image) describeUpdate() (Info, error) {
	u := im.update
	info := Info{Format: im.format, RootHash: u.RootHash.String(), RootSize: u.RootSize, UKISize: u.UKISize}
	if err := readSections(u.UKI, &info); err != nil {
		return Info{}, im.damaged(fmt.Errorf("its UKI: %w", err))
	}
	return info, nil
}

func (im *image) verifyUpdate(ctx context.Context) (Report, error) {
	if err := im.update.Verify(ctx); ctx.Err() != nil {
		return Report{}, ctx.Err()
	} else if err != nil {
		return Report{}, im.damagedUpdate(err)
	}
	report := Report{Format: im.format, RootHash: im.update.RootHash.String(), Checked: []string{"boot loader and UKI", "root filesystem"}}
	listed, err := im.verifyChecksum(ctx)
	if err != nil {
		return Report{}, im.damaged(err)
	}
	if listed {
		report.Checked = append(report.Checked, imagemeta.ChecksumsName)
	}
	return report, nil
}
