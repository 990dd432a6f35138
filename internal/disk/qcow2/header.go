// Package qcow2 writes and reads QEMU's copy-on-write disk format, as QEMU's docs/interop/qcow2
// describes it.
package qcow2

const (
	magic = 0x514649fb // "QFI\xfb"

	// Bits of an L1 or L2 entry.
	entryCopied     = 1 << 63 // the cluster has one reference, so it can be written in place
	entryCompressed = 1 << 62
	entryZero       = 1 << 0
	entryOffset     = 0x00fffffffffffe00
	entrySize       = 8

	featureDirty = 1 << 0 // the reference counts are stale, which does not matter to a reader

	extensionBackingFormat = 0xe2792aca
)

// header is that of version 3. Version 2 ends before IncompatibleFeatures.
type header struct {
	Magic                 uint32
	Version               uint32
	BackingFileOffset     uint64
	BackingFileSize       uint32
	ClusterBits           uint32
	Size                  int64
	CryptMethod           uint32
	L1Size                uint32
	L1Offset              int64
	RefcountTableOffset   int64
	RefcountTableClusters uint32
	Snapshots             uint32
	SnapshotsOffset       uint64
	IncompatibleFeatures  uint64
	CompatibleFeatures    uint64
	AutoclearFeatures     uint64
	RefcountOrder         uint32
	HeaderLength          uint32
}

const headerLength = 104

func divideUp(n, by int64) int64 { return (n + by - 1) / by }
