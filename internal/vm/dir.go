package vm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/imgctl/imgctl/internal/disk/wholefile"
)

// Files in a machine's folder.
const (
	// ConsoleLogName has the first serial port's output from every boot.
	ConsoleLogName = "console.log"
	// ShellSocketName is the second serial port, with Config.DebugShell. It takes one client at a time.
	ShellSocketName = "shell.sock"
	// VariablesName has the firmware's variables.
	VariablesName = "uefi-vars.fd"

	shellLogName = "shell.log"
	lockName     = "lock"
	diskName     = "disk.qcow2"
	baseName     = "base.img"
	baseIDName   = "base.id"
	ignitionName = "config.ign"
)

// lockDir creates a machine's folder and keeps other machines out of it.
func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("a virtual machine is already running in %s: stop it, or use another folder", dir)
	}
	return lock, nil
}

func prepareDir(host Host, cfg Config) error {
	if err := prepareDisk(cfg); err != nil {
		return err
	}
	if err := prepareVars(filepath.Join(cfg.Dir, VariablesName), host.FirmwareVars); err != nil {
		return fmt.Errorf("UEFI variables: %w", err)
	}
	if len(cfg.Ignition) == 0 {
		return nil
	}
	return wholefile.Replace(filepath.Join(cfg.Dir, ignitionName), cfg.Ignition, 0o600)
}

// prepareVars keeps the variables of earlier boots, unless they are for a firmware of another size.
func prepareVars(path, templatePath string) error {
	template, err := os.ReadFile(templatePath)
	if err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil && old.Size() == int64(len(template)) {
		return nil
	}
	return wholefile.Replace(path, template, 0o600)
}

// removeIgnition takes the credentials off the disk. QEMU reads them once, as it starts.
func removeIgnition(dir string) error {
	if err := os.Remove(filepath.Join(dir, ignitionName)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
