package diskimage

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/qcow2"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/invalid"
)

// Indexes of the partitions that an image holds.
const (
	biosPartition = iota
	espPartition
	rootPartition
	hashPartition
	imagePartitions
)

// Partition is an entry of the partition table. Offset and Size are in bytes.
type Partition struct {
	Number int    `json:"number"`
	Label  string `json:"label"`
	Type   string `json:"type"`
	UUID   string `json:"uuid"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
}

// image is an open image file with a readable partition table.
type image struct {
	file       *os.File
	src        sparse.Source
	format     string
	sectorSize int
	size       int64 // that the partition table was made for; the disk may have been enlarged since
	partitions []Partition
	// update is set for an update file, which has no table.
	update *delta.Image
}

func open(path string) (*image, error) {
	// Opening a pipe would wait for a writer.
	info, err := os.Stat(path)
	if err != nil {
		return nil, invalid.Errorf("%w; name a raw, qcow2 or update file from 'imgctl build'", err)
	}
	if !info.Mode().IsRegular() && info.Mode().Type() != os.ModeDevice {
		return nil, invalid.Errorf("%s is not a file; name a raw, qcow2 or update file from 'imgctl build'", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	im := &image{file: f}
	if im.src, im.format, err = qcow2.Open(f); err != nil {
		err = im.damaged(err)
	} else if isUpdate, updateErr := im.readUpdate(); isUpdate {
		err = updateErr
	} else {
		err = im.readTable()
	}
	if err != nil {
		im.close()
		return nil, err
	}
	return im, nil
}

func (im *image) close() { _ = im.file.Close() }

func (im *image) partition(index int) *io.SectionReader {
	return io.NewSectionReader(im.src, im.partitions[index].Offset, im.partitions[index].Size)
}

func (im *image) readTable() error {
	// An image does not say what its sectors are, but its GPT header lies in the second.
	var table bootdisk.Table
	var err error
	for _, im.sectorSize = range []int{512, 4096} {
		if table, err = bootdisk.ReadTable(im.src, im.sectorSize); !errors.Is(err, bootdisk.ErrNoTable) {
			break
		}
	}
	switch {
	case errors.Is(err, bootdisk.ErrNoTable):
		return im.foreign(err.Error())
	case err != nil:
		return im.damaged(err)
	}
	im.size = table.DiskSize
	for _, p := range table.Partitions {
		im.partitions = append(im.partitions, Partition{
			Number: p.Number, Label: p.Label, Type: p.Type, UUID: p.UUID.String(), Offset: p.Offset, Size: p.Size,
		})
	}
	if len(im.partitions) < imagePartitions || im.partitions[espPartition].Label != disk.ESPLabel {
		return im.foreign("its partitions are not imgctl's")
	}
	return nil
}

func (im *image) foreign(reason string) error {
	return invalid.Errorf("%s is not an imgctl image: %s; name a raw, qcow2 or update file from 'imgctl build'", im.file.Name(), reason)
}

func (im *image) damaged(cause error) error {
	const cure = "copy or build the image again"
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is truncated (%w); %s", im.file.Name(), cause, cure)
	}
	return fmt.Errorf("cannot use %s: %w; %s", im.file.Name(), cause, cure)
}
