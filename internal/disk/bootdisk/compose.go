package bootdisk

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/esp"
	"github.com/imgctl/imgctl/internal/disk/grubcfg"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

const (
	// ConfigPath is where the ESP keeps the Ignition config that the disk was installed with.
	ConfigPath = "imgctl/config.ign"
	// MaxConfigSize leaves the ESP its room for two UKIs.
	MaxConfigSize = 32 << 20
	// BootCodeSize is how much of the MBR precedes the disk's signature and partitions.
	BootCodeSize = 440
	// loaderConf names no default, because a default entry boots even when its tries are used up.
	loaderConf = "timeout 0\neditor no\n"
)

// LoaderPaths are where firmware looks on a disk that it has no boot entry for, by architecture.
var LoaderPaths = map[string]string{"amd64": "EFI/BOOT/BOOTX64.EFI", "arm64": "EFI/BOOT/BOOTAA64.EFI"}

// nextDevice is "int 0x18; hlt; jmp .-1". It sends a BIOS on to its next boot device, where zeros would hang it.
var nextDevice = []byte{0xcd, 0x18, 0xf4, 0xeb, 0xfd}

// Boot is what precedes slot A on a disk, for one size of sector.
type Boot struct {
	id        Identity
	bios, esp *sparse.Buffer
}

// Boot makes the boot partitions of an image.
func (h Head) Boot(ctx context.Context, sectorSize int) (*Boot, error) {
	return h.boot(ctx, sectorSize, nil, nil)
}

func (h Head) boot(ctx context.Context, sectorSize int, config []byte, used orders) (b *Boot, err error) {
	if err := checkSectorSize(sectorSize); err != nil {
		return nil, err
	}
	if len(h.BIOS.BootSector) > BootCodeSize || len(h.BIOS.Core) > int(ordersInPartition) {
		return nil, fmt.Errorf("the BIOS boot loader takes %d and %d bytes, and there is room for %d and %d",
			len(h.BIOS.BootSector), len(h.BIOS.Core), BootCodeSize, ordersInPartition)
	}
	bios := h.BIOS
	// A BIOS reads only 512-byte sectors.
	if sectorSize != smallSector || len(bios.BootSector) == 0 {
		bios = BIOS{BootSector: nextDevice}
	}
	b = &Boot{
		id:   Identity{Arch: h.Image.Arch, SlotSize: h.Image.SlotSize, SectorSize: sectorSize, Root: h.RootHash},
		bios: sparse.NewBuffer(disk.BIOSSize),
	}
	copy(b.id.BootCode[:], bios.BootSector)
	if _, err := b.bios.WriteAt(bios.Core, 0); err != nil {
		return nil, err
	}
	if _, err := b.bios.WriteAt(used.marshal(), ordersInPartition); err != nil {
		return nil, err
	}
	files, err := h.espFiles(config)
	if err != nil {
		return nil, err
	}
	if b.esp, err = esp.BuildFor(sectorSize, disk.ESPSize, [4]byte(h.RootHash[:4]), files); err != nil {
		return nil, err
	}
	b.id.Boot, err = BootUUID(ctx, b.partitions(disk.ImageSize(b.id.SlotSize)), b.id.BootCode)
	return b, err
}

func (h Head) espFiles(config []byte) ([]esp.File, error) {
	// The name starts with a generation, 1, because systemd-boot prefers the highest name among entries
	// of one version. It has no boot counter, because there is no other slot to fall back to.
	name := fmt.Sprintf("imgctl_1_%x", h.RootHash[:8])
	entry, err := grubcfg.Entry(name, bytes.NewReader(h.UKI))
	if err != nil {
		return nil, err
	}
	files := []esp.File{
		{Path: LoaderPaths[h.Image.Arch], Data: h.Loader},
		{Path: "loader/loader.conf", Data: []byte(loaderConf)},
		{Path: grubcfg.MainPath, Data: []byte(grubcfg.Main)},
		{Path: grubcfg.EnvPath, Data: grubcfg.Env{Default: name}.Marshal()},
		{Path: grubcfg.EntryPath(name), Data: []byte(entry)},
		{Path: grubcfg.UKIDir + "/" + name + ".efi", Data: h.UKI},
	}
	if len(config) > 0 {
		files = append(files, esp.File{Path: ConfigPath, Data: config})
	}
	keys, err := EnrolmentFiles(h.UKI)
	return append(files, keys...), err
}

func (b *Boot) partitions(size int64) *sparse.Disk {
	layout, d := disk.NewLayout(b.id.SlotSize), sparse.NewDisk(size)
	d.Place(layout.BIOS.Offset, b.bios)
	d.Place(layout.ESP.Offset, b.esp)
	return d
}

// Disk returns a whole disk, with a root filesystem and its hash tree in slot A.
func (b *Boot) Disk(size int64, root, hashTree sparse.Sized) (sparse.Source, error) {
	first, last, err := b.id.Tables(size)
	if err != nil {
		return nil, err
	}
	slot, d := disk.NewLayout(b.id.SlotSize).A, b.partitions(size)
	d.Place(0, bytes.NewReader(first))
	d.Place(slot.Root.Offset, root)
	d.Place(slot.Hash.Offset, hashTree)
	d.Place(size-disk.TableSize, bytes.NewReader(last))
	return d, nil
}

// BootUUID is the ESP's partition UUID: a digest of the MBR's code, the BIOS boot partition and the
// ESP. So the partition table vouches for every byte that dm-verity does not cover. Zeros add
// nothing, which keeps the UUID of an image that has no code in its MBR.
func BootUUID(ctx context.Context, src sparse.Source, code [BootCodeSize]byte) (uuid.UUID, error) {
	h := sha256.New()
	add := func(offset int64, chunk []byte) error {
		h.Write(binary.BigEndian.AppendUint64(nil, uint64(offset)))
		_, err := h.Write(chunk)
		return err
	}
	if code != [BootCodeSize]byte{} {
		_ = add(0, code[:]) // A hash does not fail.
	}
	err := sparse.Walk(ctx, src, fixed.BIOS.Offset, fixed.ESP.End(), add)
	return derivedUUID(uuid.Nil, h.Sum(nil)), err
}

// derivedUUID is a version 8 UUID from SHA-256, as in RFC 9562, appendix B.2.
func derivedUUID(space uuid.UUID, name []byte) uuid.UUID {
	return uuid.NewHash(sha256.New(), space, name, 8)
}
