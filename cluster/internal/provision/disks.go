package provision

import (
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

var (
	// Configs for CoreOS and Flatcar reach the boot disk by these names.
	bootDevice = regexp.MustCompile(`^/dev/(mapper/root|disk/by-id/coreos-boot-disk.*|disk/by-(part)?label/(imgctl-.*|_empty|root|ROOT|boot|OEM|EFI-SYSTEM))$`)
	firstDisk  = regexp.MustCompile(`^/dev/((s|v|xv)da[0-9]*|(nvme0n1|mmcblk0)(p[0-9]+)?)$`)
)

func (c checker) disks(storage types.Storage) {
	for i, d := range storage.Disks {
		field := yamlfile.Index("storage.disks", i)
		c.device(field, d.Device)
		for j, partition := range d.Partitions {
			if label := partition.Label; label != nil && (strings.HasPrefix(*label, "imgctl-") || *label == disk.EmptyLabel) {
				c.fail(yamlfile.Index(field+".partitions", j), "%q labels one of the boot disk's partitions; choose another label", *label)
			}
		}
	}
	for i, raid := range storage.Raid {
		for _, device := range raid.Devices {
			c.device(yamlfile.Index("storage.raid", i), string(device))
		}
	}
	for i, luks := range storage.Luks {
		field := yamlfile.Index("storage.luks", i)
		if luks.Device != nil {
			c.device(field, *luks.Device)
		}
		if luks.Clevis.IsPresent() {
			c.fail(field+".clevis", "the image has no Clevis; use a key file")
		} else if luks.KeyFile.Source == nil {
			c.fail(field, "Ignition would make up a key, which a reset or a new image would erase along with all that it opens; set key_file")
		}
	}
	for i, filesystem := range storage.Filesystems {
		c.filesystem(yamlfile.Index("storage.filesystems", i), filesystem)
	}
}

func (c checker) device(field, device string) {
	switch {
	case bootDevice.MatchString(device):
		c.fail(field, "%q is on the boot disk, whose partitions are imgctl's; use another disk, or set state.size", device)
	case firstDisk.MatchString(device):
		c.fail(field, "%q is most often the boot disk, and such names change between boots; name the disk under /dev/disk/by-id or by-path", device)
	}
}

func (c checker) filesystem(field string, filesystem types.Filesystem) {
	c.device(field, filesystem.Device)
	if format := filesystem.Format; format != nil && *format == "btrfs" {
		c.fail(field+".format", "the image cannot make btrfs; use ext4 or xfs")
	}
	if filesystem.Path == nil || *filesystem.Path == "" {
		return
	}
	mount := *filesystem.Path
	if slices.Contains([]string{"/var", "/var/lib"}, mount) || within(mount, "/etc") {
		c.fail(field+".path", "%q would hide the node's own state; mount a folder further down in /var, such as /var/lib/data", mount)
	} else if err := CheckPath(mount, true, c.node.Written); err != nil {
		c.fail(field+".path", "%q %v", mount, err)
	}
}
