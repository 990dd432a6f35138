// Package blockdev lists a machine's disks, and picks the one that a selector names.
package blockdev

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
)

const (
	sysfsDir = "/sys/block/"
	// sysfsUnit is what sysfs counts sizes in, whatever a disk's sectors are.
	sysfsUnit = 512
)

// Size returns the bytes of the disk or partition that has this folder in sysfs.
func Size(dir string) (int64, error) {
	units, err := number(dir, "size")
	return units * sysfsUnit, err
}

func number(dir, name string) (int64, error) {
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
}

// Use opens a disk by the kernel's name for it, with os.O_RDONLY or os.O_RDWR, while work runs.
// Opening it to write fails if anything has it in use, and keeps udev from probing it meanwhile.
func Use(root host.Root, name string, mode int, work func(bootdisk.Target) error) error {
	if mode != os.O_RDONLY {
		mode |= os.O_EXCL
	}
	return use(root, name, mode, work)
}

// Share is Use for writing to a disk whose partitions are in use.
func Share(root host.Root, name string, work func(bootdisk.Target) error) error {
	return use(root, name, os.O_RDWR, work)
}

func use(root host.Root, name string, mode int, work func(bootdisk.Target) error) (err error) {
	dir := root.Path(sysfsDir + name)
	size, sizeErr := Size(dir)
	sectorSize, sectorErr := number(dir, "queue/logical_block_size")
	if err := errors.Join(sizeErr, sectorErr); err != nil {
		return err
	}
	device, err := os.OpenFile(root.Path("/dev/"+name), mode, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Close()) }()
	for mode != os.O_RDONLY {
		if err := unix.Flock(int(device.Fd()), unix.LOCK_EX); !errors.Is(err, unix.EINTR) {
			break // Without the lock, udev at worst reads a disk that is half written.
		}
	}
	return work(bootdisk.Target{Device: device, Size: size, SectorSize: int(sectorSize)})
}
