package initrd

import (
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/imgctl/imgctl/firstboot/internal/sequence"
)

const (
	volumeDir = "/run/imgctl/cidata"
	// Ignition prefers this file to its platform's source, and a URL on the command line to both.
	offeredPath = "/usr/lib/ignition/user.ign"
	// usbPauses is how long a machine with no other source waits for a USB stick to show.
	usbPauses = 10
)

// offerVolume hands Ignition the config on a volume labelled cidata, where the platform has no user
// data of its own. Proxmox VE and KubeVirt attach such a volume to what looks like plain QEMU.
func (s Stage) offerVolume(ctx context.Context, platform string) error {
	if platform != "metal" && platform != "qemu" || s.kernelArg("ignition.config.url") != "" {
		return nil
	}
	_ = s.run(ctx, "udevadm", "settle", "--timeout=30") // Another device that hangs is no reason to stop.
	device := s.findVolume()
	for pauses := 0; device == "" && platform == "metal" && pauses < usbPauses; pauses++ {
		if err := sequence.Sleep(ctx, s.Pause); err != nil {
			return err
		}
		device = s.findVolume()
	}
	if device == "" {
		return nil
	}
	if err := errors.Join(os.MkdirAll(s.Root.Path(volumeDir), 0o755), s.run(ctx, "mount", "-o", "ro", device, volumeDir)); err != nil {
		return err
	}
	var err error
	for _, name := range []string{"user-data", "vendor-data"} {
		data, _ := s.Root.ReadFile(volumeDir + "/" + name)
		data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
		// Either may be meant for cloud-init instead.
		if bytes.HasPrefix(data, []byte("{")) {
			err = s.Root.WriteFile(offeredPath, data, 0o600)
			break
		}
	}
	return errors.Join(err, s.run(ctx, "umount", volumeDir))
}

func (s Stage) findVolume() string {
	for _, device := range []string{"/dev/disk/by-label/cidata", "/dev/disk/by-label/CIDATA"} {
		if s.Root.Exists(device) {
			return device
		}
	}
	return ""
}
