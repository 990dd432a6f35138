package steps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/initrd"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// answerGrace lets the answer to an order leave before the machine goes down.
const answerGrace = time.Second

// Power reboots the machine and, for a reset, has the initrd empty the state partition.
func (n *Node) Power(ctx context.Context, order nodeapi.PowerOrder) (nodeapi.Outcome, error) {
	known := n.Store.Get()
	if order.MachineID != known.MachineID {
		return nodeapi.Outcome{}, errOtherMachine
	}
	outcome := nodeapi.Outcome{Actions: []string{"reboot " + known.Name}}
	if order.Reset {
		if err := n.checkReset(known); err != nil {
			return nodeapi.Outcome{}, err
		}
		outcome.Actions = append(outcome.Actions, "empty its state partition; every other disk is spared")
	}
	if order.Reset && n.strayData() != nil {
		outcome.Warnings = []string{"it has etcd data of a cluster that it does not record: on a disk of its own that is moved aside, and otherwise erased"}
	}
	if order.DryRun {
		return outcome, nil
	}
	if order.Reset {
		if err := n.orderReset(known); err != nil {
			return nodeapi.Outcome{}, err
		}
	}
	n.rebooting.Store(true)
	time.AfterFunc(answerGrace, func() {
		if _, err := n.System.Run(context.WithoutCancel(ctx), "systemctl", "reboot"); err != nil {
			n.rebooting.Store(false)
			n.Progress.Note("cannot reboot: " + err.Error())
		}
	})
	return outcome, nil
}

func (n *Node) checkReset(known state.State) error {
	if !n.isWorker() && known.Cluster != nil && !known.Removed {
		return nodeapi.Errorf(nodeapi.CodeConflict, "this control plane is still a member, and its disk may be what the cluster's quorum rests on; run `imgctl node remove` first")
	}
	if n.strayData() != nil && n.Root.Exists(formedGate) {
		return nodeapi.Errorf(nodeapi.CodeConflict, "this machine's etcd is in use, though %s records no cluster; restore that file, or %s", state.Path, startOver)
	}
	return nil
}

func (n *Node) orderReset(known state.State) error {
	// On a disk of its own, the data outlives the reset, and would keep the machine from joining.
	if n.Root.Exists(etcdData) {
		if err := os.Rename(n.Root.Path(etcdData), n.Root.Path("/var/lib/etcd/removed-"+known.MachineID)); err != nil {
			return fmt.Errorf("move etcd's data aside: %w", err)
		}
		n.System.Sync()
	}
	return n.Root.WriteFile(initrd.ResetOrderPath, nil, 0o600)
}

// retire stops all that a removed machine runs. Its certificates still work, so it would else come back.
func (n *Node) retire(ctx context.Context) error {
	if err := n.stopKubelet(ctx); err != nil {
		return err
	}
	if err := n.stopContainers(ctx); err != nil {
		return err
	}
	return sequence.Stuck(errors.New("this machine was removed from its cluster; to use it again, run `imgctl node reset`, or " + startOver))
}
