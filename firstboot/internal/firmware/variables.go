// Package firmware starts an installed disk, and keeps what an installer must remember in UEFI variables.
package firmware

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

const (
	variablesDir = "/sys/firmware/efi/efivars"
	globalSuffix = "-8be4df61-93ca-11d2-aa0d-00e098032b8c"
	ownSuffix    = "-5f0c7a1e-9d34-4b62-8e57-1c2ab6d04f93"
	// lasting is non-volatile, with access at boot and at run time.
	lasting        = 7
	attributesSize = 4

	// ordersVariable holds ordersVersion, then a digest of each used wipe order, the oldest first.
	ordersVariable = "ImgctlWipeOrders" + ownSuffix
	ordersVersion  = 1
	digestSize     = 16
	maxOrders      = 64
)

// UEFI is a machine's firmware, which may turn out to be a BIOS.
type UEFI struct {
	Root host.Root
	Run  func(ctx context.Context, program string, args ...string) error
}

// Present is false under BIOS.
func (u UEFI) Present() bool { return u.Root.Exists("/sys/firmware/efi") }

// Mount makes the variables visible, unless systemd has.
func (u UEFI) Mount(ctx context.Context) error {
	var info unix.Statfs_t
	if !u.Present() || unix.Statfs(u.Root.Path(variablesDir), &info) == nil && uint32(info.Type) == unix.EFIVARFS_MAGIC {
		return nil
	}
	return u.Run(ctx, "mount", "-t", "efivarfs", "-o", "nosuid,nodev,noexec", "efivarfs", variablesDir)
}

// SecureBoot reports whether the firmware runs only what is signed.
func (u UEFI) SecureBoot() bool { return slices.Equal(u.read("SecureBoot"+globalSuffix), []byte{1}) }

func (u UEFI) path(name string) string { return u.Root.Path(variablesDir + "/" + name) }

// read returns nothing for a variable that is absent or cannot be read.
func (u UEFI) read(name string) []byte {
	data, err := os.ReadFile(u.path(name))
	if err != nil || len(data) <= attributesSize {
		return nil
	}
	return data[attributesSize:]
}

// write spares the flash a value that it has. efivarfs wants all in one call, and locks the
// variables that it does not know.
func (u UEFI) write(name string, value []byte) error {
	if bytes.Equal(u.read(name), value) {
		return nil
	}
	host.Unlock(u.path(name))
	return os.WriteFile(u.path(name), append(binary.LittleEndian.AppendUint32(nil, lasting), value...), 0o644)
}

func (u UEFI) remove(name string) error {
	host.Unlock(u.path(name))
	if err := os.Remove(u.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func digest(order string) [digestSize]byte {
	sum := sha256.Sum256([]byte(order))
	return [digestSize]byte(sum[:])
}

func (u UEFI) orders() (digests [][digestSize]byte) {
	value := u.read(ordersVariable)
	if len(value) == 0 || value[0] != ordersVersion {
		return nil
	}
	for value = value[1:]; len(value) >= digestSize; value = value[digestSize:] {
		digests = append(digests, [digestSize]byte(value))
	}
	return digests
}

// HasUsed reports whether the machine has obeyed a wipe order, even on a disk that has gone since.
func (u UEFI) HasUsed(order string) bool { return slices.Contains(u.orders(), digest(order)) }

// RecordUsed remembers wipe orders. Under BIOS it does nothing.
func (u UEFI) RecordUsed(orders []string) error {
	if !u.Present() || len(orders) == 0 {
		return nil
	}
	digests := u.orders()
	for _, order := range orders {
		if !slices.Contains(digests, digest(order)) {
			digests = append(digests, digest(order))
		}
	}
	value := []byte{ordersVersion}
	for _, digest := range digests[max(0, len(digests)-maxOrders):] {
		value = append(value, digest[:]...)
	}
	return u.write(ordersVariable, value)
}
