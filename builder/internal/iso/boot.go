package iso

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/esp"
	"github.com/imgctl/imgctl/internal/disk/grubcfg"
	"github.com/imgctl/imgctl/internal/disk/sparse"
)

const (
	sectorSize = 512
	// minESPSize gives the 65,525 clusters below which firmware takes a volume for FAT16.
	minESPSize = 34 * disk.MiB
)

// bootFiles hold the UKI once, for both kinds of firmware.
type bootFiles struct {
	esp        sparse.Sized
	grubConfig string
}

func newBootFiles(spec Spec) (bootFiles, error) {
	serial := sha256.Sum256([]byte(spec.Pin.Label()))
	keys, err := bootdisk.EnrolmentFiles(spec.UKI)
	if err != nil {
		return bootFiles{}, err
	}
	volume, err := esp.Build(espSize(int64(len(spec.UKI))), [4]byte(serial[:]), append([]esp.File{{Path: bootdisk.LoaderPaths[spec.Image.Arch], Data: spec.UKI}}, keys...))
	if err != nil {
		return bootFiles{}, err
	}
	start, err := find(volume, spec.UKI)
	if err != nil {
		return bootFiles{}, err
	}
	// By name, GRUB would follow the FAT and read the file a sector at a time.
	blocks := fmt.Sprintf("(esp)%d+%d", start/sectorSize, (len(spec.UKI)+sectorSize-1)/sectorSize)
	boot, err := grubcfg.Boot(blocks, bytes.NewReader(spec.UKI), spec.CommandLine)
	return bootFiles{esp: volume, grubConfig: grubcfg.Console + "loopback esp " + espPath + "\n" + boot}, err
}

// espSize leaves room for two FATs, which take 1/64 of a volume with the smallest clusters.
func espSize(ukiSize int64) int64 {
	return max(minESPSize, (ukiSize+ukiSize/60)/disk.MiB*disk.MiB+2*disk.MiB)
}

// find returns the offset of the sector from which a volume holds a file in one piece.
func find(volume sparse.Sized, file []byte) (int64, error) {
	for start := int64(0); start+int64(len(file)) <= volume.Size(); start += sectorSize {
		if holds(volume, start, file) {
			return start, nil
		}
	}
	return 0, errors.New("the installer does not lie in one piece in the ISO's EFI partition")
}

func holds(volume sparse.Sized, offset int64, file []byte) bool {
	var sector [sectorSize]byte
	for want := range slices.Chunk(file, sectorSize) {
		got := sector[:len(want)]
		if sparse.ReadFull(volume, got, offset) != nil || !bytes.Equal(got, want) {
			return false
		}
		offset += sectorSize
	}
	return true
}
