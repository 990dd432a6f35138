package operate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// cleanUpTimeout bounds what is still tried after an interrupt.
const cleanUpTimeout = 15 * time.Second

// slotBoot is a reboot into each node's idle slot.
type slotBoot struct {
	kind nodeapi.ChangeKind
	slot func(*member) nodeapi.Slot
}

func (p Pace) rebootVerb() string {
	if p.Drain == 0 {
		return "reboot"
	}
	return "drain, and reboot"
}

func (r *rollout) bootControlPlanes(ctx context.Context, nodes []*member, boot slotBoot) error {
	return r.oneByOne(ctx, nodes, func(ctx context.Context, n *member) error {
		if err := r.boot(ctx, n, boot); err != nil {
			return err
		}
		return r.runHealthCommand(ctx, n)
	})
}

func (r *rollout) bootWorkers(ctx context.Context, nodes []*member, boot slotBoot) error {
	for batch := range slices.Chunk(nodes, r.pace.MaxUnavailable) {
		if err := inBatches(ctx, batch, len(batch), func(ctx context.Context, n *member) error { return r.boot(ctx, n, boot) }); err != nil {
			return err
		}
		if err := inBatches(ctx, batch, 1, r.runHealthCommand); err != nil {
			return err
		}
	}
	return nil
}

func (r *rollout) boot(ctx context.Context, n *member, boot slotBoot) error {
	slot := boot.slot(n)
	err := r.drain(ctx, n)
	if err != nil && ctx.Err() != nil {
		cleanUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		if r.undoDrain(cleanUp, n) == nil {
			return err
		}
	}
	if err == nil {
		r.notef("%s: rebooting into %s", n, describeSlot(slot))
		err = r.change(ctx, n, nodeapi.ChangeOrder{Kind: boot.kind, RootHash: slot.RootHash})
	}
	if ctx.Err() != nil {
		r.warnf("%s may stay cordoned until the command is run again", n)
		return ctx.Err()
	}
	if err == nil {
		r.resultf("%s runs %s.", n, describeSlot(slot))
	}
	return errors.Join(err, r.undoDrain(ctx, n))
}

func (r *rollout) drain(ctx context.Context, n *member) error {
	if r.pace.Drain == 0 {
		return nil
	}
	r.notef("%s: draining", n)
	_, err := r.tell(ctx, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
		return client.Drain(ctx, nodeapi.DrainOrder{Name: n.node.Name, Limit: r.pace.Drain})
	})
	if err != nil {
		return fmt.Errorf("%s was not drained, and so not rebooted: %w", n, err)
	}
	if isControlPlane(n.node) {
		// Another control plane may have gone down meanwhile.
		_, err = r.awaitSpare(ctx, n)
	}
	return err
}

func (r *rollout) undoDrain(ctx context.Context, n *member) error {
	_, err := r.tell(ctx, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
		return client.Drain(ctx, nodeapi.DrainOrder{Name: n.node.Name, Undo: true})
	})
	if err != nil {
		return fmt.Errorf("%s may still be cordoned: %w; run the command again", n, err)
	}
	return nil
}

// recheckHealth repeats the health command for every node that an earlier run rebooted, whose batches are not known.
func (r *rollout) recheckHealth(ctx context.Context, done []*member, kind nodeapi.ChangeKind) error {
	done = where(done, func(n *member) bool {
		last := n.status.LastChange
		return last != nil && last.Kind == kind && last.Failure == ""
	})
	return inBatches(ctx, slices.Concat(controlPlanes(done), workers(done)), 1, r.runHealthCommand)
}

// runHealthCommand passes the node's name in the environment, since a node chooses its own.
func (r *rollout) runHealthCommand(ctx context.Context, n *member) error {
	if r.pace.HealthCommand == "" {
		return nil
	}
	r.notef("%s: running the health command", n)
	ctx, cancel := context.WithTimeout(ctx, r.pace.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", r.pace.HealthCommand)
	cmd.Env = append(os.Environ(), "IMGCTL_NODE="+n.node.Name)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = r.options.Progress, r.options.Progress, time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the health command failed after %s, so the rollout has stopped: %w; to go on, run imgctl again", n, err)
	}
	return nil
}
