package slots

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/google/uuid"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/grubcfg"
	"github.com/imgctl/imgctl/internal/disk/secureboot"
	"github.com/imgctl/imgctl/internal/disk/verity"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
)

// Stage writes the image of a delta stream to the idle slot, verifies it and attaches it. Nothing
// changes until the image is known to fit and accept has agreed; from then on the running slot is
// the default. A power cut leaves the idle slot empty or whole.
func (d *Disk) Stage(ctx context.Context, stream io.Reader, accept func(delta.Description) error) error {
	incoming, err := delta.Receive(stream)
	if err != nil {
		return err
	}
	running, err := d.readImage("")
	if err != nil {
		return err
	}
	if err := d.admit(running, incoming.Description); err != nil {
		return err
	}
	// Before the lock, so that accept may call the disk.
	if err := accept(incoming.Description); err != nil {
		return err
	}
	d.changing.Lock()
	defer d.changing.Unlock()
	err = d.withBase(ctx, func(base delta.Base, _ verity.Digest) error {
		if err := d.withEntries(d.removeOthers); err != nil {
			return err
		}
		if err := d.emptyIdle(ctx); err != nil {
			return err
		}
		if err := d.writeRoot(ctx, incoming, base); err != nil {
			return err
		}
		return d.writeUKI(ctx, incoming, base, running.Trusts)
	})
	if err != nil {
		return err
	}
	hash := incoming.RootHash
	if err := d.labelIdle(disk.RootLabel, disk.HashLabel, uuid.UUID(hash[:16]), uuid.UUID(hash[16:])); err != nil {
		return err
	}
	return d.Attach(ctx)
}

func (d *Disk) admit(running imagemeta.Image, next delta.Description) error {
	signedIt := func(certificate []byte) bool {
		return fmt.Sprintf("%x", sha256.Sum256(certificate)) == next.Image.Signer
	}
	switch need := max(next.RootSize, next.Image.SlotSize); {
	// This only saves the idle slot from a mistake. The UKI's signature decides.
	case len(running.Trusts) > 0 && !slices.ContainsFunc(running.Trusts, signedIt):
		return unsigned(secureboot.ErrUntrusted)
	case next.Image.Arch != running.Arch:
		return invalid.Errorf("the image is for %.20q and this machine is %s: build it for %[2]s", next.Image.Arch, running.Arch)
	case idOf(next.RootHash) == idOf(d.hash):
		return invalid.Errorf("this machine already runs the image %s", idOf(d.hash))
	case need > d.size || verity.TreeSize(next.RootSize) > disk.HashSize(d.size):
		return invalid.Errorf("the image needs slots of %d MiB and this disk's have %d MiB: build it with that slotSize, or install the machine again",
			(need+disk.MiB-1)/disk.MiB, d.size/disk.MiB)
	}
	return nil
}

func unsigned(cause error) error {
	return invalid.Errorf("this machine takes only signed images, and refuses this one: %w; build it with the --keys of the machine's image", cause)
}

// removeOthers leaves the ESP with the running image alone.
func (d *Disk) removeOthers(running entry, idle *entry) error {
	if err := d.disarm(running, idle); err != nil {
		return err
	}
	// fsck.fat keeps the remains of a half-written file, which take room.
	return errors.Join(d.removeExcept(running.id, ukiDir, "imgctl_*"), d.removeExcept(running.id, espDir, "FSCK*.REC"))
}

func (d *Disk) writeUKI(ctx context.Context, incoming *delta.Receiver, base delta.Base, trusted [][]byte) error {
	running, err := d.runningEntry()
	if err != nil {
		return err
	}
	staged := entry{running.generation + 1, idOf(incoming.RootHash), noTries}
	return d.create(staged.uki(), func(f *os.File) error {
		if err := incoming.UKI(ctx, f, base); err != nil {
			return err
		}
		if err := flush(f); err != nil {
			return err
		}
		digest, err := digestOf(io.NewSectionReader(f, 0, incoming.UKISize))
		if err != nil {
			return err
		}
		if digest != incoming.UKIDigest {
			return errors.New("the UKI that was written does not match its SHA-256: " + mismatchCure)
		}
		// The UKI names the root by its hash, so its signature covers that too.
		if len(trusted) > 0 {
			if err := secureboot.VerifyProgram(io.NewSectionReader(f, 0, incoming.UKISize), trusted); err != nil {
				return unsigned(err)
			}
		}
		if hash, _ := bootdisk.RootHashOf(f); hash != incoming.RootHash {
			return invalid.Errorf("the image's UKI boots another root than the image's: build it again")
		}
		if _, err := grubcfg.Entry(staged.name(), f); err != nil {
			return invalid.Errorf("the image's UKI cannot boot: %w; build it again", err)
		}
		return nil
	})
}
