package firmware

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/imgctl/imgctl/internal/disk"
)

const (
	bootOrder = "BootOrder" + globalSuffix
	bootNext  = "BootNext" + globalSuffix
	// underWay exists from when an installer sets BootNext until the disk's initrd runs.
	underWay = "ImgctlUnderWay" + ownSuffix
)

var (
	errIgnored = errors.New("the firmware was told to boot the disk, and started the installer again")
	errNoEntry = errors.New("the firmware had no boot entry for the disk, and may not keep one")
)

// BootNext has the firmware boot an EFI system partition at the next reboot, and adds that to the
// end of the boot order. It fails where such a reboot might only start the installer again, for
// ever: if the last one did, or if the entry that an earlier installer must have made is gone.
func (u UEFI) BootNext(esp Partition, justInstalled bool) error {
	ignored := u.read(underWay) != nil
	order := u.read(bootOrder)
	number, existed := u.entryNumber(order)
	name, value := entryName(number), binary.LittleEndian.AppendUint16(nil, number)
	known := existed && bytes.Contains(u.read(name), disk.GUID(esp.UUID))
	if err := u.write(name, loadOption(esp)); err != nil {
		return err
	}
	if !lists(order, number) {
		if err := u.write(bootOrder, append(order, value...)); err != nil {
			return err
		}
	}
	switch {
	case justInstalled:
	case ignored:
		return errors.Join(errIgnored, u.remove(underWay))
	case !known:
		return errNoEntry
	}
	if err := u.write(underWay, []byte{1}); err != nil {
		return err
	}
	return u.write(bootNext, value)
}

// Arrive tells later installers that the disk has booted.
func (u UEFI) Arrive(ctx context.Context) error {
	if err := u.Mount(ctx); err != nil || !u.Present() {
		return err
	}
	return u.remove(underWay)
}

func entryName(number uint16) string { return fmt.Sprintf("Boot%04X%s", number, globalSuffix) }

// entryNumber finds the one entry that installers share, or else a free number.
func (u UEFI) entryNumber(order []byte) (number uint16, exists bool) {
	files, _ := filepath.Glob(u.path("Boot[0-9A-F][0-9A-F][0-9A-F][0-9A-F]" + globalSuffix)) // The pattern is well formed.
	for _, file := range files {
		if _, err := fmt.Sscanf(filepath.Base(file), "Boot%04X", &number); err == nil && isOurs(u.read(entryName(number))) {
			return number, true
		}
	}
	for number = 0; number < math.MaxUint16 && (lists(order, number) || slices.Contains(files, u.path(entryName(number)))); {
		number++
	}
	return number, false
}

func lists(order []byte, number uint16) bool {
	for entry := range slices.Chunk(order, 2) {
		if len(entry) == 2 && binary.LittleEndian.Uint16(entry) == number {
			return true
		}
	}
	return false
}
