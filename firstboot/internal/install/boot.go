package install

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/imgctl/imgctl/firstboot/internal/blockdev"
	"github.com/imgctl/imgctl/firstboot/internal/firmware"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/installer"
)

// chooseInstall needs a config only if there is a choice.
func (s *session) chooseInstall(ctx context.Context, from origin, installed []candidate) (candidate, error) {
	if len(installed) == 1 {
		return installed[0], nil
	}
	if !s.isQuiet() {
		return candidate{}, errUnsettled
	}
	config, _ := s.findConfig(ctx, from) // Without one, nothing is selected.
	return among(installed, config.Node.Install.Disk)
}

// boot takes the machine down, to come up from a disk.
func (s *session) boot(ctx context.Context, disk candidate) error {
	if !disk.written {
		s.say(disk.Title() + " holds a finished install")
	}
	if err := s.firmware.RecordUsed(s.orders.used); err != nil {
		s.say("the wipe order is recorded only on the disk: " + err.Error())
	}
	verb, how := "reboot", "through the firmware"
	if !s.setBootNext(disk) {
		verb, how = "kexec", "by kexec"
		if err := s.loadKernel(disk); err != nil {
			err = fmt.Errorf("%s cannot be started from here: %w\nPut it first in the boot order, or remove the installer's medium, and reboot", disk.Name, err)
			s.report(ctx, installer.Report{Phase: installer.Stuck, Detail: err.Error()})
			return err
		}
	}
	s.say("booting " + disk.Name + " " + how)
	s.report(ctx, installer.Report{Phase: installer.Booting, Detail: disk.Name})
	// A serial console takes its time over the last lines.
	if err := sequence.Sleep(ctx, s.Pause); err != nil {
		return err
	}
	// No unit has anything to save. systemd still ends all processes, unmounts and syncs, and may
	// end systemctl before that returns.
	if err := s.run(ctx, "systemctl", "--force", verb); err != nil && sequence.Sleep(ctx, patience*s.Pause) == nil {
		return fmt.Errorf("%w\nReset the machine", err)
	}
	return nil
}

func (s *session) setBootNext(disk candidate) bool {
	if !s.firmware.Present() {
		return false
	}
	sector := int64(disk.SectorSize)
	esp := firmware.Partition{Number: disk.ESP.Number, UUID: disk.ESP.UUID, Start: disk.ESP.Offset / sector, Count: disk.ESP.Size / sector}
	err := s.firmware.BootNext(esp, disk.written)
	if err != nil {
		s.say("BootNext is of no use: " + err.Error())
	}
	return err == nil
}

func (s *session) loadKernel(disk candidate) error {
	if s.firmware.SecureBoot() {
		return errors.New("under Secure Boot, kexec would pass over the firmware's check of its signature")
	}
	return blockdev.Use(s.Root, disk.Name, os.O_RDWR, func(target bootdisk.Target) error {
		kernel, err := bootdisk.NextKernel(target)
		if err != nil {
			return err
		}
		return s.System.LoadKernel(kernel.Linux, kernel.Initrd, kernel.CommandLine)
	})
}
