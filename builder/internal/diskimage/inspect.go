package diskimage

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/disk/esp"
	"github.com/imgctl/imgctl/internal/disk/grubcfg"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/uki"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// Info is what an image holds. Sizes are in bytes.
type Info struct {
	Format   string `json:"format"`
	DiskSize int64  `json:"diskSize"`
	// SectorSize is that of the disks that the image can be written to.
	SectorSize int `json:"sectorSize"`
	// BIOS says that it has a boot loader for a legacy BIOS.
	BIOS     bool            `json:"bios"`
	Image    imagemeta.Image `json:"image"`
	RootHash string          `json:"rootHash"`
	// RootSize is how much of the slot the root filesystem takes.
	RootSize      int64  `json:"rootSize"`
	KernelRelease string `json:"kernelRelease"`
	CommandLine   string `json:"commandLine"`
	// UKI is a path on the EFI system partition.
	UKI        string      `json:"uki"`
	UKISize    int64       `json:"ukiSize"`
	Partitions []Partition `json:"partitions"`
	// Ingredients is empty for an image that does not list them.
	Ingredients []imagemeta.Ingredient `json:"ingredients,omitempty"`
}

// Inspect describes slot A of an image. It reads only headers, and checks little.
func Inspect(path string) (Info, error) {
	im, err := open(path)
	if err != nil {
		return Info{}, err
	}
	defer im.close()
	if im.update != nil {
		return im.describeUpdate()
	}
	info, _, err := im.describe()
	if err != nil {
		return Info{}, im.damaged(err)
	}
	return info, nil
}

func (im *image) describe() (Info, verity.Digest, error) {
	info := Info{Format: im.format, DiskSize: im.src.Size(), SectorSize: im.sectorSize, Partitions: im.partitions}
	var root verity.Digest
	info.RootHash = strings.ReplaceAll(im.partitions[rootPartition].UUID+im.partitions[hashPartition].UUID, "-", "")
	if _, err := hex.Decode(root[:], []byte(info.RootHash)); err != nil {
		return Info{}, root, err
	}
	if err := im.readUKI(&info); err != nil {
		return Info{}, root, fmt.Errorf("EFI system partition: %w", err)
	}
	var core [512]byte
	if err := sparse.ReadFull(im.partition(biosPartition), core[:], 0); err != nil {
		return Info{}, root, fmt.Errorf("BIOS boot partition: %w", err)
	}
	info.BIOS = core != [512]byte{}
	var err error
	info.RootSize, err = verity.DataSize(im.partition(hashPartition), root)
	return info, root, err
}

// readUKI fills in info from the UKI that boots its root hash.
func (im *image) readUKI(info *Info) error {
	files, err := esp.ReadDir(im.partition(espPartition), grubcfg.UKIDir)
	if err != nil {
		return err
	}
	var faults error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := readSections(files[name], info); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w", name, err))
			continue
		}
		info.UKI, info.UKISize = grubcfg.UKIDir+"/"+name, files[name].Size()
		return nil
	}
	if faults == nil {
		return errors.New("no UKI in " + grubcfg.UKIDir)
	}
	return faults
}

func readSections(file sparse.Sized, info *Info) error {
	cmdline, err := uki.ReadText(file, uki.CmdlineSection)
	if err != nil {
		return err
	}
	if !slices.Contains(strings.Fields(string(cmdline)), rootHashArg+info.RootHash) {
		return errors.New("its root hash is not that of slot A")
	}
	release, err := uki.ReadText(file, unameSection)
	if err != nil {
		return err
	}
	document, err := uki.ReadText(file, imageSection)
	if err != nil {
		return err
	}
	info.CommandLine, info.KernelRelease = string(cmdline), string(release)
	if err := json.Unmarshal(document, &info.Image); err != nil {
		return fmt.Errorf("section %s: %w", imageSection, err)
	}
	switch list, err := uki.ReadText(file, ingredientsSection); {
	case errors.Is(err, uki.NoSection(ingredientsSection)):
	case err != nil:
		return err
	case json.Unmarshal(list, &info.Ingredients) != nil:
		return fmt.Errorf("section %s is not a list", ingredientsSection)
	}
	return nil
}
