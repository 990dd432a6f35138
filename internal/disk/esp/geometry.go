package esp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

const (
	rootCluster = 2
	// clusterMask drops the four reserved bits of a FAT entry.
	clusterMask = 0x0fffffff
	// A FAT entry of firstEnd or more ends a chain.
	firstEnd = 0x0ffffff8
	// maxFATSize is that of a 2 GiB partition with the smallest clusters.
	maxFATSize = 16 << 20
)

// bootSector is the start of a FAT32 volume, as Microsoft's FAT specification lays it out.
type bootSector struct {
	Jump                   [3]byte
	Maker                  [8]byte
	BytesPerSector         uint16
	SectorsPerCluster      uint8
	ReservedSectors        uint16
	FATs                   uint8
	_                      [4]byte
	Media                  uint8
	_                      [2]byte
	SectorsPerTrack, Heads uint16
	_                      [4]byte
	Sectors, SectorsPerFAT uint32
	_                      [4]byte
	RootCluster            uint32
	InfoSector             uint16
	BackupSector           uint16
	_                      [12]byte
	Drive, _, HasSerial    uint8
	Serial                 [4]byte
	Label                  [11]byte
	Type                   [8]byte
	Code                   [420]byte
	Signature              uint16
}

// geometry says where a volume's clusters lie.
type geometry struct {
	clusterSize, fatStart, fatSize, dataStart int64
	root, clusters                            uint32
	// fat holds each cluster's successor.
	fat []uint32
}

func (b bootSector) geometry() geometry {
	sector := int64(b.BytesPerSector)
	g := geometry{
		clusterSize: int64(b.SectorsPerCluster) * sector, root: b.RootCluster,
		fatStart: int64(b.ReservedSectors) * sector, fatSize: int64(b.SectorsPerFAT) * sector,
	}
	g.dataStart = g.fatStart + int64(b.FATs)*g.fatSize
	g.clusters = uint32(max(0, min((int64(b.Sectors)*sector-g.dataStart)/g.clusterSize, g.fatSize/4-rootCluster)))
	return g
}

// readGeometry reads only the first FAT, as Linux and firmware do: after a power cut the second may differ.
func readGeometry(volume sparse.Sized) (geometry, error) {
	var boot bootSector
	if err := binary.Read(io.NewSectionReader(volume, 0, minSectorSize), binary.LittleEndian, &boot); err != nil {
		return geometry{}, err
	}
	fatSize := int64(boot.SectorsPerFAT) * int64(boot.BytesPerSector)
	if boot.BytesPerSector < minSectorSize || boot.SectorsPerCluster == 0 || boot.FATs != 2 || fatSize == 0 || fatSize > maxFATSize {
		return geometry{}, errors.New("no FAT32 file system")
	}
	g := boot.geometry()
	g.fat = make([]uint32, g.fatSize/4)
	return g, binary.Read(io.NewSectionReader(volume, g.fatStart, g.fatSize), binary.LittleEndian, g.fat)
}

// UsedSize returns where a volume's last cluster in use ends. What lies beyond does not matter to it.
func UsedSize(volume sparse.Sized) (int64, error) {
	g, err := readGeometry(volume)
	if err != nil {
		return 0, err
	}
	end := rootCluster + g.clusters
	for end > rootCluster && g.next(end-1) == 0 {
		end--
	}
	return g.offset(end), nil
}

func (g geometry) offset(cluster uint32) int64 {
	return g.dataStart + int64(cluster-rootCluster)*g.clusterSize
}

func (g geometry) next(cluster uint32) uint32 { return g.fat[cluster] & clusterMask }

// chain returns where the clusters of a file or directory lie.
func (g geometry) chain(first uint32) (extents []disk.Extent, err error) {
	for cluster, count := first, uint32(0); cluster < firstEnd; cluster, count = g.next(cluster), count+1 {
		switch last := len(extents) - 1; {
		case cluster < rootCluster || cluster-rootCluster >= g.clusters:
			return nil, fmt.Errorf("the FAT is damaged: invalid cluster %d", cluster)
		case count == g.clusters:
			return nil, errors.New("the FAT is damaged: a cluster chain loops")
		case last >= 0 && extents[last].End() == g.offset(cluster):
			extents[last].Size += g.clusterSize
		default:
			extents = append(extents, disk.Extent{Offset: g.offset(cluster), Size: g.clusterSize})
		}
	}
	return extents, nil
}
