package initrd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/disk"
)

const (
	// fsckRepaired is e2fsck's highest exit status for a filesystem that is now sound.
	fsckRepaired = 3
	coreID       = 1000
)

// stateDirs are the targets of the root's links into /var, which Ignition may write through.
var stateDirs = []struct {
	path  string
	mode  fs.FileMode
	owner int
}{
	{"home", 0o755, 0}, {"home/core", 0o700, coreID}, {"roothome", 0o700, 0},
	{"lib", 0o755, 0}, {"lib/imgctl", 0o700, 0}, {"log", 0o755, 0},
	{"mnt", 0o755, 0}, {"opt", 0o755, 0}, {"srv", 0o755, 0}, {"usrlocal", 0o755, 0}, {"usrlocal/bin", 0o755, 0},
}

// errNoState is not a fault on a disk that has never booted.
var errNoState = errors.New("it has no state partition")

// mountState checks the state partition, mounts it at /var, and empties it if that was ordered.
func (s Stage) mountState(ctx context.Context, device string) error {
	err := s.run(ctx, "e2fsck", "-p", device)
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || !exit.Exited() || exit.ExitCode() > fsckRepaired) {
		return fmt.Errorf("the state partition is damaged: %w\nBoot a rescue system and run e2fsck on %s", err, device)
	}
	if err := s.run(ctx, "mount", "-t", "ext4", "-o", "noatime", device, sysroot+"/var"); err != nil {
		return err
	}
	if err := s.resetIfOrdered(); err != nil {
		return fmt.Errorf("the reset is not complete: %w\nReboot to go on with it, or write the image to the disk again", err)
	}
	return s.makeStateDirs()
}

func (s Stage) makeStateDirs() error {
	for _, dir := range stateDirs {
		path := s.Root.Path(sysroot + "/var/" + dir.path)
		err := os.Mkdir(path, dir.mode)
		if err == nil && dir.owner != 0 && os.Geteuid() == 0 {
			err = os.Chown(path, dir.owner, dir.owner)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// statePartition asks udev, because the kernel does not know the name of a partition added after boot.
func (s Stage) statePartition(ctx context.Context, bootDisk string) (string, error) {
	partitions, _ := filepath.Glob(filepath.Join(bootDisk, "*", "partition")) // The pattern is well formed.
	for _, partition := range slices.Backward(partitions) {
		device := "/dev/" + filepath.Base(filepath.Dir(partition))
		if err := s.run(ctx, "udevadm", "wait", "--timeout=120", device); err != nil {
			return "", err
		}
		kind, err := s.property(ctx, device, "ID_PART_ENTRY_TYPE")
		if err != nil {
			return "", err
		}
		if kind == disk.StateType {
			return device, nil
		}
	}
	return "", errNoState
}

func (s Stage) property(ctx context.Context, device, name string) (string, error) {
	value, err := s.System.Run(ctx, "udevadm", "info", "--query=property", "--property="+name, "--value", device)
	return strings.TrimSpace(string(value)), err
}
