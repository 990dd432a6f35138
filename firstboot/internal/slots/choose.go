package slots

import (
	"context"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/internal/disk/grubcfg"
)

var errNoIdle = errors.New("the idle slot holds no image that can boot: stage one with `imgctl upgrade`")

// Arm has the next boot try the idle slot, once. The running slot is what it falls back to.
func (d *Disk) Arm(ctx context.Context) error {
	return d.choose(ctx, func(running entry, idle *entry) error {
		if idle == nil {
			return errNoIdle
		}
		trial := entry{running.generation + 1, idle.id, oneTry}
		if err := d.setCounter(running, good); err != nil {
			return err
		}
		if idle.name() != trial.name() {
			if err := d.removeOtherScripts(); err != nil {
				return err
			}
		}
		if err := d.writeScript(*idle, trial); err != nil {
			return err
		}
		if err := d.rename(idle.uki(), trial.uki()); err != nil {
			return err
		}
		return d.writeEnv(grubcfg.Env{Default: running.name(), Trial: trial.name()})
	})
}

// Confirm makes the running slot the default for good. The other is the second choice.
func (d *Disk) Confirm(ctx context.Context) error {
	return d.choose(ctx, func(running entry, idle *entry) error {
		if err := d.makeDefault(running); err != nil || idle == nil || idle.generation < running.generation {
			return err
		}
		return d.setCounter(*idle, noTries)
	})
}

// Abandon ends a trial, even a confirmed one: the other slot is the default again.
func (d *Disk) Abandon(ctx context.Context) error {
	return d.choose(ctx, func(running entry, idle *entry) error {
		// A trial always has the higher generation.
		if idle == nil || idle.generation > running.generation {
			return errors.New("the idle slot does not hold the image that ran before this one, so there is none to return to")
		}
		if err := d.makeDefault(*idle); err != nil {
			return err
		}
		return d.setCounter(running, noTries)
	})
}

// Disarm makes the running slot the default, and has the idle one never chosen.
func (d *Disk) Disarm(ctx context.Context) error { return d.choose(ctx, d.disarm) }

func (d *Disk) disarm(running entry, idle *entry) error {
	if err := d.makeDefault(running); err != nil {
		return err
	}
	if idle != nil {
		if err := d.setCounter(*idle, noTries); err != nil {
			return err
		}
	}
	return d.removeOtherScripts()
}

// makeDefault keeps the generation, so that GRUB's default never names an entry that is gone.
func (d *Disk) makeDefault(e entry) error {
	if err := d.writeScript(e, e); err != nil {
		return err
	}
	if err := d.setCounter(e, good); err != nil {
		return err
	}
	return d.writeEnv(grubcfg.Env{Default: e.name()})
}

// choose shows change the slots' entries. The idle one is nil unless that slot is whole.
func (d *Disk) choose(ctx context.Context, change func(running entry, idle *entry) error) error {
	d.changing.Lock()
	defer d.changing.Unlock()
	return d.withESP(ctx, func() error { return d.withEntries(change) })
}

func (d *Disk) withEntries(change func(running entry, idle *entry) error) error {
	running, err := d.runningEntry()
	if err != nil {
		return err
	}
	hash, filled, err := d.idleHash()
	if err != nil {
		return err
	}
	idle, err := d.findEntry(hash)
	if !filled || errors.Is(err, errNoEntry) {
		return change(running, nil)
	} else if err != nil {
		return err
	}
	return change(running, &idle)
}

func (d *Disk) runningEntry() (entry, error) {
	running, err := d.findEntry(d.hash)
	if err != nil {
		return entry{}, fmt.Errorf("%w, which is running: install the machine again", err)
	}
	return running, nil
}
