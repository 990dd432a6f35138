package blockdev

import (
	"errors"
	"path/filepath"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

// ErrNoRoot is a machine that did not boot from a slot.
var ErrNoRoot = errors.New("the root is not a dm-verity device")

// Boot is the disk under the verified root.
type Boot struct {
	// Dir is the disk's folder in sysfs.
	Dir string
	// Running holds the kernel's names of the partitions that the root uses.
	Running []string
}

// Mapped returns the sysfs folder of the device-mapper device that has a name.
func Mapped(root host.Root, name string) (dir string, ok bool) {
	dirs, _ := filepath.Glob(root.Path(sysfsDir + "dm-*")) // The pattern is well formed.
	for _, dir := range dirs {
		if attribute(dir, "dm/name") == name {
			return dir, true
		}
	}
	return "", false
}

// FindBoot starts from the root. Labels would not do: another disk in the machine may hold an
// imgctl image too.
func FindBoot(root host.Root) (Boot, error) {
	mapped, ok := Mapped(root, "root")
	if !ok {
		return Boot{}, ErrNoRoot
	}
	partitions, _ := filepath.Glob(filepath.Join(mapped, "slaves", "*")) // The pattern is well formed.
	var boot Boot
	disks := map[string]bool{}
	for _, partition := range partitions {
		resolved, err := filepath.EvalSymlinks(partition)
		if err != nil {
			return Boot{}, err
		}
		boot.Dir, boot.Running = filepath.Dir(resolved), append(boot.Running, filepath.Base(resolved))
		disks[boot.Dir] = true
	}
	if len(disks) != 1 {
		return Boot{}, errors.New("the root does not lie on exactly one disk: detach or wipe other disks that hold this image")
	}
	return boot, nil
}

// Name is the kernel's for the disk.
func (b Boot) Name() string { return filepath.Base(b.Dir) }

// Partitions returns the kernel's names of the disk's partitions, by number.
func (b Boot) Partitions() map[int]string {
	names := map[int]string{}
	files, _ := filepath.Glob(filepath.Join(b.Dir, "*", "partition")) // The pattern is well formed.
	for _, file := range files {
		if n, err := number(filepath.Dir(file), "partition"); err == nil {
			names[int(n)] = filepath.Base(filepath.Dir(file))
		}
	}
	return names
}
