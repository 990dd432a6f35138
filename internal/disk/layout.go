// Package disk fixes the geometry of a node's disk. Partitions never move on an installed machine,
// so the order, offsets and types here are permanent.
package disk

// Units of size.
const (
	MiB int64 = 1 << 20
	GiB int64 = 1 << 30
)

// Sizes in bytes. Every partition starts and ends on a whole MiB, so the layout is the same on
// disks with 512-byte and 4096-byte sectors.
const (
	// TableSize is kept free at each end of the disk for a copy of the GPT.
	TableSize = MiB
	BIOSSize  = MiB
	ESPSize   = GiB
	// DefaultSlotSize is the size of a slot's root partition unless a profile enlarges it.
	DefaultSlotSize = 4 * GiB
	// MinStateSize holds etcd, logs and a few pulled images without the kubelet evicting pods.
	MinStateSize = 4 * GiB
)

// Extent is where a partition lies, in bytes from the start of the disk.
type Extent struct {
	Offset, Size int64
}

// End is the offset of the first byte after the extent.
func (e Extent) End() int64 { return e.Offset + e.Size }

func (e Extent) next(size int64) Extent { return Extent{Offset: e.End(), Size: size} }

// Slot is one copy of the operating system: a root filesystem and its dm-verity hash tree.
type Slot struct {
	Root, Hash Extent
}

// Layout places the partitions, in the order of their numbers. The state partition follows slot B
// and takes the rest of the disk.
type Layout struct {
	BIOS, ESP Extent
	A, B      Slot
}

// NewLayout lays out a disk whose root partitions have slotSize bytes, a whole number of MiB.
func NewLayout(slotSize int64) Layout {
	slotAfter := func(e Extent) Slot {
		root := e.next(slotSize)
		return Slot{Root: root, Hash: root.next(HashSize(slotSize))}
	}
	var l Layout
	l.BIOS = Extent{Offset: TableSize, Size: BIOSSize}
	l.ESP = l.BIOS.next(ESPSize)
	l.A = slotAfter(l.ESP)
	l.B = slotAfter(l.A.Hash)
	return l
}

// HashSize is the size of a slot's hash partition: 64 MiB per 4 GiB of root, rounded up to a MiB.
func HashSize(slotSize int64) int64 {
	const rootPerMiB = DefaultSlotSize / 64
	return (slotSize + rootPerMiB - 1) / rootPerMiB * MiB
}

// ImageSize is the size of a raw image, which ends after slot A and the backup GPT.
func ImageSize(slotSize int64) int64 {
	return NewLayout(slotSize).A.Hash.End() + TableSize
}

// MinSize is the smallest disk that holds both slots and a usable state partition.
func MinSize(slotSize int64) int64 {
	return NewLayout(slotSize).B.Hash.End() + MinStateSize + TableSize
}

// DefaultSize is the size of a virtual disk when nobody chose one: whole GiB, with at least 10 GiB
// of state. That is 20 GiB for slots of the default size.
func DefaultSize(slotSize int64) int64 {
	size := NewLayout(slotSize).B.Hash.End() + 10*GiB + TableSize
	return (size + GiB - 1) / GiB * GiB
}
