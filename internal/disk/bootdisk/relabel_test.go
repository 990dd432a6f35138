package bootdisk

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
)

type recorded struct {
	Device
	log []disk.Extent
}

func (r *recorded) WriteAt(p []byte, offset int64) (int, error) {
	r.log = append(r.log, disk.Extent{Offset: offset, Size: int64(len(p))})
	return r.Device.WriteAt(p, offset)
}

func (r *recorded) Sync() error {
	r.log = append(r.log, disk.Extent{})
	return nil
}

func TestRelabelWritesBothTablesAndThePrimaryAtOnce(t *testing.T) {
	forEachSectorSize(t, func(t *testing.T, sectorSize int) {
		target, path := fileDisk(t, testDiskSize, sectorSize)
		newImage(t, 1).install(t, target, Options{})
		want := must(target.Table())
		for i, id := range []string{"00112233-4455-6677-8899-aabbccddeeff", "10112233-4455-6677-8899-aabbccddeeff"} {
			want.Partitions[2+i].Label, want.Partitions[2+i].UUID = disk.EmptyLabel, uuid.MustParse(id)
		}
		device := &recorded{Device: target.Device}
		check(t, Relabel(Target{device, target.Size, sectorSize}, want.Partitions[2:]...))
		if got := must(target.Table()); !slices.Equal(got.Partitions, want.Partitions) {
			t.Fatalf("got %v, want %v", got, want)
		}
		sector := int64(sectorSize)
		if last := device.log[len(device.log)-3:]; !slices.Equal(last, []disk.Extent{{}, {Offset: sector, Size: 2 * sector}, {}}) {
			t.Errorf("the primary table was not one write between syncs: %v", device.log)
		}
		if sectorSize == smallSector {
			if out := disktest.Run(t, "sgdisk", "--verify", path); !strings.Contains(out, "No problems found") {
				t.Error(out)
			}
		}
		for _, table := range []string{"primary", "backup"} {
			out := disktest.Run(t, "fdisk", "--sector-size", strconv.Itoa(sectorSize), "--list", "--output", "UUID,Name", path)
			if !strings.Contains(out, "10112233-4455-6677-8899-AABBCCDDEEFF _empty") || strings.Contains(out, "corrupt") != (table == "backup") {
				t.Errorf("the %s table:\n%s", table, out)
			}
			check(t, target.write(make([]byte, sectorSize), sector))
		}
	})
}

func TestRelabelAddsNoPartition(t *testing.T) {
	target := memoryDisk(smallSector)
	newImage(t, 1).install(t, target, Options{})
	if err := Relabel(target, Partition{Number: 5}); err == nil || !strings.Contains(err.Error(), "no partition 5") {
		t.Fatal(err)
	}
}
