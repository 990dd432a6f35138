package initrd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/blockdev"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	// bakedPlanDir holds systemd-repart's definitions. planDir is their copy, with the state's size.
	bakedPlanDir = "/usr/lib/repart.d"
	planDir      = "/run/imgctl/repart.d"
)

// stateDisk is the disk that the machine booted from.
type stateDisk struct {
	// sysfs is the disk's folder there, and device is its state partition.
	sysfs, device string
	// room is what lies between slot B and the end of the disk.
	room int64
	// planned is the size that the state partition was last asked to have, in this boot.
	planned   int64
	encrypted bool
}

// filesystem is the device that holds /var.
func (d *stateDisk) filesystem() string {
	if d.encrypted {
		return mappedDevice
	}
	return d.device
}

// openDisk refuses a disk that is too small. It changes nothing.
func (s Stage) openDisk() (*stateDisk, error) {
	boot, err := blockdev.FindBoot(s.Root)
	if err != nil {
		return nil, err
	}
	var image imagemeta.Image
	if err := s.Root.ReadJSON(sysroot+imagemeta.ImagePath, &image); err != nil {
		return nil, err
	}
	have, err := blockdev.Size(boot.Dir)
	if err != nil {
		return nil, err
	}
	need := disk.MinSize(image.SlotSize)
	if have < need {
		return nil, fmt.Errorf("its disk has %d MiB, and two slots and the state partition need %d MiB\nEnlarge the disk to %d GiB or more, and boot again",
			have/disk.MiB, need/disk.MiB, disk.DefaultSize(image.SlotSize)/disk.GiB)
	}
	return &stateDisk{sysfs: boot.Dir, room: have - need + disk.MinStateSize}, nil
}

// wantedSize reads a node config. Without a sound one it asks for the least, because the partition
// can grow once there is one, and can never shrink.
func wantedSize(nodeJSON []byte) (size int64, known bool) {
	config, err := nodeconfig.Parse(nodeJSON)
	switch {
	case err != nil:
		return disk.MinStateSize, false
	case config.State.Size == 0:
		return 0, true
	}
	return max(disk.MinStateSize, config.State.Size/disk.MiB*disk.MiB), true
}

// addState adds slot B and the state partition.
func (s Stage) addState(ctx context.Context, d *stateDisk, nodeJSON []byte) (err error) {
	size, _ := wantedSize(nodeJSON)
	repartErr := s.repart(ctx, d, size)
	d.device, err = s.statePartition(ctx, d.sysfs)
	if errors.Is(err, errNoState) {
		err = fmt.Errorf("%s has no state partition, and none could be added: write the image to the disk again", filepath.Base(d.sysfs))
	}
	if err != nil {
		return errors.Join(err, repartErr)
	}
	return nil
}

// growState grows the mounted state partition to a node config's size. A failure is only reported.
func (s Stage) growState(ctx context.Context, d *stateDisk, nodeJSON []byte) {
	size, known := wantedSize(nodeJSON)
	if !known || d.planned == d.limit(size) {
		return
	}
	if err := s.repart(ctx, d, size); err != nil {
		s.Say("the state partition was not grown: " + err.Error())
	}
	// systemd-repart has udev look at the disk again, and the device may be away meanwhile.
	err := s.run(ctx, "udevadm", "wait", "--timeout=120", d.device)
	if d.encrypted {
		err = errors.Join(err, s.run(ctx, "cryptsetup", "resize", mappedName))
	}
	if err := errors.Join(err, s.run(ctx, "resize2fs", d.filesystem())); err != nil {
		s.Say("the state filesystem was not grown: " + err.Error())
	}
	if have, err := blockdev.Size(filepath.Join(d.sysfs, filepath.Base(d.device))); err == nil && size != 0 && have > size {
		s.Say(fmt.Sprintf("state.size is %d MiB, but the state partition has %d MiB and cannot shrink: write the image to the disk again to size it anew",
			size/disk.MiB, have/disk.MiB))
	}
}

func (d *stateDisk) limit(size int64) int64 {
	if size == 0 {
		return d.room
	}
	return size
}

// repart gives the state partition as much as there is, up to a size that is not zero.
func (s Stage) repart(ctx context.Context, d *stateDisk, size int64) error {
	d.planned = d.limit(size)
	if size > d.room {
		s.Say(fmt.Sprintf("state.size is %d MiB, and the disk has room for %d MiB: enlarge the disk to get the rest", size/disk.MiB, d.room/disk.MiB))
	}
	entries, err := os.ReadDir(s.Root.Path(bakedPlanDir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		plan, err := s.Root.ReadFile(bakedPlanDir + "/" + entry.Name())
		if err != nil {
			return err
		}
		if size != 0 && strings.Contains(string(plan), "Type="+disk.StateType) {
			plan = fmt.Appendf(plan, "SizeMaxBytes=%d\n", size)
		}
		if err := s.Root.WriteFile(planDir+"/"+entry.Name(), plan, 0o644); err != nil {
			return err
		}
	}
	return s.run(ctx, "systemd-repart", "--dry-run=no", "--seed=random", "--definitions="+planDir, "/dev/"+filepath.Base(d.sysfs))
}
