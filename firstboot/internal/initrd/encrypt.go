package initrd

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/blockdev"
	"github.com/imgctl/imgctl/firstboot/internal/luks"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// While the state partition is being encrypted, its label says that it holds nothing, and keeps
// the one fact that must outlast that.
const (
	encryptingLabel      = "imgctl-encrypting"
	encryptingResetLabel = "imgctl-encrypting-after-reset"
)

// openState mounts the state partition, whatever an earlier boot has left of it.
func (s Stage) openState(ctx context.Context, d *stateDisk) error {
	label, labelErr := s.property(ctx, d.device, "ID_PART_ENTRY_NAME")
	kind, kindErr := s.property(ctx, d.device, "ID_FS_TYPE")
	switch err := errors.Join(labelErr, kindErr); {
	case err != nil:
		return err
	case label == encryptingLabel || label == encryptingResetLabel:
		if err := s.run(ctx, "wipefs", "--all", d.device); err != nil {
			return err
		}
		return s.startAfresh(ctx, d, label == encryptingResetLabel)
	case kind == luksVolume:
		if err := s.unlock(ctx, d); err != nil {
			return err
		}
	}
	return s.mountState(ctx, d.filesystem())
}

func wantsEncryption(nodeJSON []byte) bool {
	config, err := nodeconfig.Parse(nodeJSON)
	return err == nil && config.State.Encryption == nodeconfig.EncryptWithTPM
}

// encryptIfAsked is only for a partition that no config has been applied to. One that is encrypted
// already gets new keys, as the config may be another operator's. A machine that cannot do so refuses the config.
func (s Stage) encryptIfAsked(ctx context.Context, d *stateDisk, config *fetched) error {
	if config.err != nil || !wantsEncryption(config.nodeJSON) {
		return nil
	}
	keys, err := luks.NewKeys(s.TPM, string(config.contents(nodeconfig.RecoveryPath)))
	if err != nil {
		config.err = fmt.Errorf("state.encryption is tpm, and %w; turn on or clear the machine's TPM 2.0, or give it a config without that setting", err)
		return nil
	}
	s.Say("first boot: encrypting the state partition; its recovery code is " + keys.Code)
	label, wasReset, volume := encryptingLabel, s.wasReset(), s.luksVolume(d)
	if wasReset {
		label = encryptingResetLabel
	}
	for _, step := range []func() error{
		func() error { return s.run(ctx, "umount", "--recursive", sysroot+"/etc") },
		func() error { return s.run(ctx, "umount", sysroot+"/var") },
		func() error { return s.labelState(ctx, d, label) },
		func() error { return s.closeState(ctx, d) },
		func() error { return volume.Format(ctx, keys) },
		func() error { d.encrypted = true; return volume.Open(ctx, mappedName, keys.Recovery) },
		func() error { return s.startAfresh(ctx, d, wasReset) },
		func() error { return s.mountClearedEtc(ctx) },
	} {
		if err := step(); err != nil {
			return fmt.Errorf("encrypt the state partition: %w\nReboot to try again", err)
		}
	}
	return nil
}

func (s Stage) closeState(ctx context.Context, d *stateDisk) error {
	if !d.encrypted {
		return nil
	}
	return s.run(ctx, "cryptsetup", "close", mappedName)
}

func (s Stage) startAfresh(ctx context.Context, d *stateDisk, wasReset bool) error {
	if err := s.run(ctx, "mkfs.ext4", "-q", "-F", "-m", "0", "-b", "4096", "-T", "default", "-L", disk.StateLabel, d.filesystem()); err != nil {
		return err
	}
	if err := s.mountState(ctx, d.filesystem()); err != nil {
		return err
	}
	if wasReset {
		if err := s.Root.WriteFile(sysroot+WasResetPath, nil, 0o644); err != nil {
			return err
		}
	}
	s.System.Sync()
	return s.labelState(ctx, d, disk.StateLabel)
}

func (s Stage) labelState(ctx context.Context, d *stateDisk, label string) error {
	nodes := blockdev.Boot{Dir: d.sysfs}.Partitions()
	err := blockdev.Share(s.Root, filepath.Base(d.sysfs), func(t bootdisk.Target) error {
		table, err := t.Table()
		i := slices.IndexFunc(table.Partitions, func(p bootdisk.Partition) bool { return nodes[p.Number] == filepath.Base(d.device) })
		if i < 0 {
			return errors.Join(err, fmt.Errorf("the partition table lacks %s", d.device))
		}
		state := table.Partitions[i]
		state.Label = label
		return bootdisk.Relabel(t, state)
	})
	// udev looks at the disk again, and the device may be away meanwhile.
	return errors.Join(err, s.run(ctx, "udevadm", "wait", "--settle", "--timeout=120", d.device))
}
