package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"time"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/disk/bootdisk"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	// guardUnit reboots a trial whose own firstbootd does not. The old slot writes it, as only that is known to work.
	guardUnit = "imgctl-trial.service"
	guardLink = unitsDir + "sysinit.target.wants/" + guardUnit
	// guardGrace is added to a trial's limit, which counts from when the daemon starts.
	guardGrace = 10 * time.Minute
)

func (n *Node) acceptBoot(order nodeapi.ChangeOrder) error {
	if _, staged := n.idle(order.RootHash); !staged {
		return errNotStaged
	}
	if order.Kind == nodeapi.ChangeRollback && order.RootHash != n.Store.Get().Previous {
		return refuse("the idle slot does not hold the image that ran before this one; use `imgctl upgrade`")
	}
	return nil
}

// beginBoot runs on both sides of the reboot.
func (n *Node) beginBoot(ctx context.Context, change state.Change) (sequel, error) {
	switch {
	case change.RootHash == n.rootHash():
		return goOn, nil
	case change.BootID != "" && change.BootID != n.bootID():
		return goOn, errors.New("the new image did not boot as far as firstbootd: its kernel or initrd failed, or the power was cut; the console shows which")
	}
	if err := n.writeGuard(change); err != nil {
		return goOn, err
	}
	err := n.Store.Update(func(s *state.State) {
		leaving := *s.Change
		leaving.BootID, s.Change = n.bootID(), &leaving
		if s.HeldEtcd == nil && !n.isWorker() && s.Cluster != nil {
			s.HeldEtcd = &state.Etcd{Container: n.Image.Containers["etcd"], Version: n.Image.Versions["etcd"]}
		}
	})
	if err != nil {
		return goOn, err
	}
	return rebootMachine, n.Slots.Arm(ctx)
}

// checkSlot fails a trial of the other slot that the machine has come back from.
func (n *Node) checkSlot(change state.Change) error {
	if boots := change.Kind == nodeapi.ChangeBoot || change.Kind == nodeapi.ChangeRollback; boots && change.RootHash != n.rootHash() {
		return errors.New("the machine restarted before the new image was confirmed")
	}
	return nil
}

func (n *Node) keepSlot(ctx context.Context, change state.Change) error {
	if err := n.awaitHealth(ctx, change); err != nil {
		return err
	}
	if err := errors.Join(n.Slots.Confirm(ctx), n.removeGuard(ctx)); err != nil {
		return err
	}
	return n.endChange(func(s *state.State) {
		if s.ControlPlaneFrom, s.Previous = "", ""; change.Kind == nodeapi.ChangeBoot && change.Before.Member {
			s.Previous = change.Before.RootHash
		}
	})
}

// undoBoot also runs on both sides of a reboot. It sets out only once, so that it cannot loop.
func (n *Node) undoBoot(ctx context.Context, change state.Change) (sequel, error) {
	onTrial, settle := change.RootHash == n.rootHash(), n.Slots.Disarm
	switch {
	case onTrial && (!change.Retreating || change.BootID == n.bootID()):
		if err := n.editChange(func(c *state.Change) { c.Retreating, c.BootID = true, n.bootID() }); err != nil {
			return goOn, err
		}
		n.Progress.Say("going back to the other slot")
		return rebootMachine, n.Slots.Abandon(ctx)
	case onTrial:
		change.Failure, settle = change.Failure+"; the former image did not boot either, so this one stays", n.Slots.Confirm
	default:
		n.Progress.Say("back on the former image, because " + change.Failure)
	}
	if err := errors.Join(settle(ctx), n.removeGuard(ctx)); err != nil {
		return goOn, err
	}
	return goOn, n.endChange(func(s *state.State) {
		if s.Change, s.ControlPlaneFrom = &change, ""; !onTrial {
			s.HeldEtcd = change.Before.HeldEtcd
		}
	})
}

func (n *Node) writeGuard(change state.Change) error {
	text, _ := io.ReadAll(unit.Serialize([]*unit.UnitOption{ // It reads from memory.
		unit.NewUnitOption("Unit", "Description", "Reboot unless this image is confirmed in time"),
		unit.NewUnitOption("Unit", "DefaultDependencies", "no"),
		unit.NewUnitOption("Unit", "IgnoreOnIsolate", "yes"),
		unit.NewUnitOption("Unit", "ConditionKernelCommandLine", bootdisk.RootHashArg+change.RootHash),
		unit.NewUnitOption("Unit", "FailureAction", "reboot"),
		unit.NewUnitOption("Service", "ExecStart", "/usr/bin/sleep infinity"),
		unit.NewUnitOption("Service", "RuntimeMaxSec", strconv.Itoa(int((change.Limit + guardGrace).Seconds()))),
	}))
	if err := errors.Join(n.Root.WriteFile(unitsDir+guardUnit, text, 0o644), os.MkdirAll(n.Root.Path(path.Dir(guardLink)), 0o755)); err != nil {
		return err
	}
	return n.Root.Symlink(unitsDir+guardUnit, guardLink)
}

func (n *Node) removeGuard(ctx context.Context) error {
	if !n.Root.Exists(unitsDir + guardUnit) {
		return nil
	}
	if _, err := n.System.Run(ctx, "systemctl", "stop", guardUnit); err != nil {
		return fmt.Errorf("stop the trial's timer: %w", err)
	}
	defer n.System.Sync()
	return n.Root.Remove(guardLink, unitsDir+guardUnit)
}
