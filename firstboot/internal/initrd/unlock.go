package initrd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/luks"
	"github.com/imgctl/imgctl/firstboot/internal/tpm"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	mappedName   = "imgctl-state"
	mappedDevice = "/dev/mapper/" + mappedName
	// A locked machine asks for its key so often, with so many pauses between.
	askings, pausesPerAsking = 15, 60
)

// TPM is the machine's.
type TPM interface {
	luks.Sealer
	Shut() error
}

// NoTPM stands for one that cannot be opened.
type NoTPM struct{ Err error }

// Seal fails.
func (n NoTPM) Seal([]byte) (tpm.Sealed, error) { return tpm.Sealed{}, n.Err }

// Unseal fails.
func (n NoTPM) Unseal(tpm.Sealed) ([]byte, error) { return nil, n.Err }

// Shut has nothing to do.
func (NoTPM) Shut() error { return nil }

// ErrLocked ends a boot that a reboot may cure: one on trial then gives way to the other slot.
var ErrLocked = errors.New("the state partition stays locked")

func (s Stage) luksVolume(d *stateDisk) luks.Volume {
	return luks.Volume{Device: d.device, Run: s.System.Run, Scratch: s.Root.Path("/tmp")}
}

func (s Stage) unlock(ctx context.Context, d *stateDisk) error {
	volume := s.luksVolume(d)
	header, err := volume.Read(ctx)
	if err != nil {
		return fmt.Errorf("the state partition is damaged: %w\nWrite the image to the disk again", err)
	}
	d.encrypted = true
	key, err := header.Unseal(s.TPM)
	if err == nil {
		err = volume.Open(ctx, mappedName, key)
	}
	if err == nil {
		return nil
	}
	if key, err = s.askForKey(ctx, volume, header.Code(), err); err != nil {
		return err
	}
	if err := volume.Reseal(ctx, header, key, s.TPM); err != nil {
		s.Say("the state partition is unlocked, and will need its recovery key again: " + err.Error())
	} else {
		s.Say("the state partition is unlocked, and sealed to this TPM")
	}
	return nil
}

// askForKey returns the key that has opened the volume.
func (s Stage) askForKey(ctx context.Context, volume luks.Volume, code string, cause error) ([]byte, error) {
	_ = s.loadDrivers(ctx) // They are the keyboard's. A serial console needs none.
	listening, stop := context.WithCancel(ctx)
	defer stop()
	typed := s.ListenUnseen(listening)
	for unanswered := 0; unanswered < askings; {
		s.Say(fmt.Sprintf("the TPM does not unlock the state partition: %v\nBeside the cluster file, run:\n  imgctl secrets recovery-key %s\n"+
			"Type the key that it prints, which is not shown here, and press Enter", cause, code))
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pausesPerAsking * s.Pause):
			unanswered++
		case line := <-typed:
			key := []byte(pki.TypedRecoveryKey(line))
			if len(key) > 0 && volume.Open(ctx, mappedName, key) == nil {
				return key, nil
			}
			s.Say("that is not the recovery key")
		}
	}
	return nil, ErrLocked
}

// shutTPM precedes whatever the state partition or a config can make the machine run.
func (s Stage) shutTPM() {
	if err := s.TPM.Shut(); err != nil {
		s.Say("the TPM is left open to the running system: " + err.Error())
	}
}
