package esp

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/internal/disk/sparse"
)

const (
	label           = "IMGCTL-ESP "
	reservedSectors = 32
	infoSector      = 1
	backupSector    = 6
	fixedDisk       = 0xf8
	// Firmware takes a volume of fewer clusters for FAT16.
	minClusters = 65525
	// Up to smallVolume bytes, a cluster is a sector.
	smallVolume, largeCluster = 260 << 20, 4096
)

// fsInfo is the sector in which FAT32 keeps count of its free clusters.
type fsInfo struct {
	Lead                  [4]byte
	_                     [480]byte
	Middle                [4]byte
	FreeClusters, NextTry uint32
	_                     [14]byte
	Signature             uint16
}

const sectorSignature = 0xaa55

func newBootSector(sectorSize int, size int64, serial [4]byte) (bootSector, error) {
	sector, cluster := int64(sectorSize), int64(sectorSize)
	if size > smallVolume {
		cluster = max(cluster, largeCluster)
	}
	// Each FAT ends on a cluster's edge, so that data is aligned too.
	fatSize := roundUp(4*(size/cluster+rootCluster), cluster)
	boot := bootSector{
		Jump: [3]byte{0xeb, 0x58, 0x90}, Maker: [8]byte([]byte("MSWIN4.1")), Type: [8]byte([]byte("FAT32   ")),
		BytesPerSector: uint16(sector), SectorsPerCluster: uint8(cluster / sector), ReservedSectors: reservedSectors,
		FATs: 2, Media: fixedDisk, SectorsPerTrack: 32, Heads: 64, Sectors: uint32(size / sector), SectorsPerFAT: uint32(fatSize / sector),
		RootCluster: rootCluster, InfoSector: infoSector, BackupSector: backupSector,
		Drive: 0x80, HasSerial: 0x29, Serial: serial, Label: [11]byte([]byte(label)), Signature: sectorSignature,
		// int 0x18 sends a BIOS on to its next boot device.
		Code: [420]byte{0xcd, 0x18},
	}
	if fatSize > maxFATSize || boot.geometry().clusters < minClusters {
		return boot, fmt.Errorf("%d bytes in sectors of %d cannot hold FAT32", size, sector)
	}
	return boot, nil
}

// writeTables writes all that precedes the clusters. fat ends with the last cluster in use.
func writeTables(volume *sparse.Buffer, boot bootSector, fat []uint32) error {
	g, sector := boot.geometry(), int64(boot.BytesPerSector)
	info := fsInfo{
		Lead: [4]byte([]byte("RRaA")), Middle: [4]byte([]byte("rrAa")), Signature: sectorSignature,
		FreeClusters: g.clusters + rootCluster - uint32(len(fat)), NextTry: uint32(len(fat) - 1),
	}
	return errors.Join(
		put(volume, 0, boot), put(volume, infoSector*sector, info),
		put(volume, backupSector*sector, boot), put(volume, (backupSector+infoSector)*sector, info),
		put(volume, g.fatStart, fat), put(volume, g.fatStart+g.fatSize, fat))
}

func put[T any](volume *sparse.Buffer, offset int64, value T) error {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err == nil {
		_, err = volume.WriteAt(data, offset)
	}
	return err
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }
