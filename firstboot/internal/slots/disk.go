// Package slots writes a booted node's idle slot, and chooses the slot that boots next.
// docs/image-format.md describes the steps.
package slots

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/blockdev"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/verity"
)

// Runner runs a program and returns its standard output.
type Runner = func(ctx context.Context, program string, args ...string) ([]byte, error)

// ErrNoSlots is a machine that did not boot from an imgctl disk.
var ErrNoSlots = errors.New("this machine did not boot from a slot of an imgctl disk")

// The partitions' numbers. A slot's hash partition follows its root.
const espNumber, slotANumber, slotBNumber = 2, 3, 5

// Disk is the boot disk. It is safe for concurrent use.
type Disk struct {
	root host.Root
	run  Runner
	// name is the kernel's for the disk.
	name          string
	running, idle slot
	hash          verity.Digest
	size          int64
	esp           espMount
	// pause is the unit of all waiting.
	pause time.Duration

	// changing is held while the idle slot or the choice of slot changes.
	changing sync.Mutex
	attached atomic.Pointer[attachment]
}

type slot struct {
	number int
	// root and hash are paths of devices.
	root, hash string
}

// in returns the root hash of the image that a table has in the slot.
func (s slot) in(table bootdisk.Table) (hash verity.Digest, filled bool) {
	root, _ := table.Numbered(s.number)
	tree, _ := table.Numbered(s.number + 1)
	return verity.Digest(slices.Concat(root.UUID[:], tree.UUID[:])), root.Label == disk.RootLabel && tree.Label == disk.HashLabel
}

// Open finds the boot disk and the running slot. It runs no program.
func Open(root host.Root, run Runner) (*Disk, error) {
	boot, err := blockdev.FindBoot(root)
	if errors.Is(err, blockdev.ErrNoRoot) {
		return nil, ErrNoSlots
	} else if err != nil {
		return nil, err
	}
	d := &Disk{root: root, run: run, name: boot.Name(), pause: time.Second}
	table, err := d.table()
	if err != nil {
		return nil, err
	}
	names := boot.Partitions()
	a, _ := table.Numbered(slotANumber)
	layout := disk.NewLayout(a.Size)
	for i, want := range []disk.Extent{layout.ESP, layout.A.Root, layout.A.Hash, layout.B.Root, layout.B.Hash} {
		if p, _ := table.Numbered(espNumber + i); p.Extent != want || names[p.Number] == "" {
			return nil, fmt.Errorf("partition %d of %s is missing or has moved: install the machine again", espNumber+i, d.name)
		}
	}
	slotAt := func(n int) slot { return slot{number: n, root: "/dev/" + names[n], hash: "/dev/" + names[n+1]} }
	d.running, d.idle = slotAt(slotANumber), slotAt(slotBNumber)
	if slices.Contains(boot.Running, names[slotBNumber]) {
		d.running, d.idle = d.idle, d.running
	}
	d.hash, _ = d.running.in(table)
	d.size, d.esp.device = a.Size, "/dev/"+names[espNumber]
	return d, nil
}

// Running is the running image's root hash, in hex.
func (d *Disk) Running() string { return d.hash.String() }

// Size is that of a slot's root partition.
func (d *Disk) Size() int64 { return d.size }

// HasTwo reports whether the partition table has an image in the idle slot too.
func (d *Disk) HasTwo() bool {
	_, filled, err := d.idleHash()
	return err == nil && filled
}

func (d *Disk) table() (table bootdisk.Table, err error) {
	err = blockdev.Use(d.root, d.name, os.O_RDONLY, func(t bootdisk.Target) error {
		table, err = t.Table()
		return err
	})
	if err != nil {
		return table, fmt.Errorf("the boot disk %s: %w", d.name, err)
	}
	return table, nil
}

func (d *Disk) idleHash() (hash verity.Digest, filled bool, err error) {
	table, err := d.table()
	hash, filled = d.idle.in(table)
	return hash, filled, err
}

func (d *Disk) exec(ctx context.Context, program string, args ...string) error {
	_, err := d.run(ctx, program, args...)
	return err
}
