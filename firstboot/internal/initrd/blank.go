package initrd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

const (
	raidMember = "linux_raid_member"
	luksVolume = "crypto_LUKS"
	wipeCure   = "wipe it yourself, or write the image to the boot disk again so that the config applies in full"
)

// signatures names the filesystems, partition tables and the like on a device. udev would report
// none for a device that has two.
func (s Stage) signatures(ctx context.Context, device string) ([]string, error) {
	var found []byte
	err := s.run(ctx, "udevadm", "wait", "--timeout=120", "--", device)
	if err == nil {
		found, err = s.System.Run(ctx, "wipefs", "--no-act", "--noheadings", "--output=TYPE", "--", device)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell what %s holds, and after a reset no partition is added to a disk in use: %w", device, err)
	}
	return slices.Compact(strings.Fields(string(found))), nil
}

func occupied(device string, found []string, wanted string) error {
	return fmt.Errorf("%s holds %s where the config wants %s, and a reset wipes no other disk: %s", device, strings.Join(found, " and "), wanted, wipeCure)
}

func (s Stage) blankDisks(ctx context.Context, storage types.Storage) (blank types.Storage, err error) {
	for _, disk := range storage.Disks {
		found, err := s.signatures(ctx, disk.Device)
		switch {
		case err != nil:
			return blank, err
		case len(found) == 0:
			blank.Disks = append(blank.Disks, disk)
		default:
			s.Say("first boot: keeping " + disk.Device + " partitioned as it is")
		}
	}
	return blank, nil
}

// blankArrays also starts the arrays that exist, which Ignition cannot do.
func (s Stage) blankArrays(ctx context.Context, storage types.Storage) (blank types.Storage, err error) {
	for _, array := range storage.Raid {
		var members []string
		for _, device := range array.Devices {
			found, err := s.signatures(ctx, string(device))
			switch {
			case err != nil:
				return blank, err
			case slices.Contains(found, raidMember):
				members = append(members, string(device))
			case len(found) > 0:
				return blank, occupied(string(device), found, "a RAID member")
			}
		}
		if len(members) == 0 {
			blank.Raid = append(blank.Raid, array)
			continue
		}
		device := array.Name
		if !strings.HasPrefix(device, "/dev") {
			device = "/dev/md/" + array.Name
		}
		s.Say("first boot: keeping the RAID array " + device)
		if s.Root.Exists(device) {
			continue
		}
		if err := s.run(ctx, "mdadm", append([]string{"--assemble", "--run", device}, members...)...); err != nil {
			return blank, err
		}
	}
	return blank, nil
}

// harmlessVolumes keeps the volumes that exist too: without wipeVolume, Ignition only opens them.
func (s Stage) harmlessVolumes(ctx context.Context, storage types.Storage) (harmless types.Storage, err error) {
	for _, volume := range storage.Luks {
		device := *volume.Device // Ignition has validated the config.
		found, err := s.signatures(ctx, device)
		switch {
		case err != nil:
			return harmless, err
		case len(found) == 0:
		case !slices.Contains(found, luksVolume):
			return harmless, occupied(device, found, "a LUKS volume")
		case volume.KeyFile.Source == nil:
			return harmless, fmt.Errorf("the config has no keyFile for the LUKS volume on %s, and the reset erased the one that Ignition made: add a copy of it, %s", device, wipeCure)
		default:
			s.Say("first boot: keeping the LUKS volume on " + device)
		}
		volume.WipeVolume = nil
		harmless.Luks = append(harmless.Luks, volume)
	}
	return harmless, nil
}

func (s Stage) blankFilesystems(ctx context.Context, storage types.Storage) (blank types.Storage, err error) {
	for _, filesystem := range storage.Filesystems {
		if filesystem.Format == nil || *filesystem.Format == "none" {
			continue
		}
		found, err := s.signatures(ctx, filesystem.Device)
		switch {
		case err != nil:
			return blank, err
		case len(found) == 0:
			filesystem.WipeFilesystem = nil
			blank.Filesystems = append(blank.Filesystems, filesystem)
		case slices.Contains(found, *filesystem.Format):
			s.Say("first boot: keeping the filesystem on " + filesystem.Device)
		default:
			return blank, occupied(filesystem.Device, found, *filesystem.Format)
		}
	}
	return blank, nil
}
