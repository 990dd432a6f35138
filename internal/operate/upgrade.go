package operate

import (
	"context"
	"fmt"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// stagesAtOnce bounds the workers that are sent an image at one time.
const stagesAtOnce = 4

// upgradePlan lists the nodes of each phase, in the phases' order.
type upgradePlan struct {
	target nodeapi.Slot
	// revert holds control planes whose API server is of a third image, in the slot that staging overwrites.
	revert, stage, controlPlane, boot []*member
	// booted may still be cordoned by a run that was cut short.
	booted []*member
}

func planUpgrade(selected []*member, target nodeapi.Slot) upgradePlan {
	hash := target.RootHash
	p := upgradePlan{target: target}
	p.booted = where(selected, func(n *member) bool { return n.slots().Running.RootHash == hash })
	p.boot = where(selected, func(n *member) bool { return n.slots().Running.RootHash != hash })
	p.stage = where(p.boot, func(n *member) bool { return n.slots().Idle.RootHash != hash })
	p.revert = where(p.boot, func(n *member) bool { return isAhead(n.slots()) && n.slots().ControlPlane != hash })
	p.controlPlane = where(controlPlanes(selected), func(n *member) bool { return n.slots().ControlPlane != hash })
	return p
}

func (p upgradePlan) isEmpty() bool { return len(p.boot)+len(p.controlPlane) == 0 }

func (p upgradePlan) outcome(pace Pace) (plan nodeapi.Outcome) {
	if !p.isEmpty() {
		plan.Actions = append(plan.Actions, "save a snapshot of etcd on a control plane")
	}
	addPhase(&plan, "go back to the API server of the running image", p.revert)
	addPhase(&plan, "stage "+describeSlot(p.target), p.stage)
	addPhase(&plan, "run its API server, controller manager and scheduler", p.controlPlane)
	addPhase(&plan, pace.rebootVerb()+" into it", p.boot)
	plan.Actions = append(plan.Actions, "once all nodes run it, record it as the cluster's image, and update etcd and the add-ons")
	return plan
}

func addPhase(plan *nodeapi.Outcome, what string, nodes []*member) {
	if len(nodes) > 0 {
		plan.Actions = append(plan.Actions, what+": "+names(nodes))
	}
}

// Upgrade takes nodes to the image in an update file, or in a build's folder.
func (c *Cluster) Upgrade(ctx context.Context, path string, selection Selection, pace Pace, change Change) error {
	if c.file == nil {
		return c.fileErr
	}
	u, err := openUpdate(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = u.file.Close() }()
	return c.roll(ctx, "upgrade", pace, func(ctx context.Context, r *rollout) error {
		if err := r.settle(ctx, !change.DryRun); err != nil {
			return err
		}
		selected, err := r.pick(selection)
		if err != nil {
			return err
		}
		plan := planUpgrade(selected, u.slot)
		if err := r.checkUpgrade(ctx, selected, u, plan); err != nil {
			return err
		}
		if plan.isEmpty() {
			c.resultf("Nothing to upgrade: every selected node runs %s already.", describeSlot(u.slot))
		} else if !change.DryRun {
			show(c.options.Progress, "Plan:", plan.outcome(pace))
		}
		if agreed, err := c.agree(ctx, change, plan.outcome(pace), ""); !agreed {
			return err
		}
		formerProfiles := profilesOf(plan.boot)
		if err := r.upgrade(ctx, u, plan); err != nil {
			return err
		}
		return r.concludeUpgrade(ctx, u.slot, formerProfiles)
	})
}

func (r *rollout) upgrade(ctx context.Context, u update, plan upgradePlan) error {
	if err := inBatches(ctx, plan.booted, refreshesAtOnce, r.undoDrain); err != nil {
		return err
	}
	if err := r.recheckHealth(ctx, plan.booted, nodeapi.ChangeBoot); err != nil || plan.isEmpty() {
		return err
	}
	saved, err := r.tell(ctx, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
		return client.SaveSnapshot(ctx)
	})
	if err != nil {
		return fmt.Errorf("save a snapshot of etcd, without which nothing is upgraded: %w", err)
	}
	show(r.options.Results, "Done:", nodeapi.Outcome{Actions: saved.Actions})
	if err := r.oneByOne(ctx, plan.revert, r.revertControlPlane); err != nil {
		return err
	}
	stage := func(ctx context.Context, n *member) error { return r.stage(ctx, n, u) }
	// Writing a slot slows the disk that etcd is on.
	if err := inBatches(ctx, controlPlanes(plan.stage), 1, stage); err != nil {
		return err
	}
	if err := inBatches(ctx, workers(plan.stage), stagesAtOnce, stage); err != nil {
		return err
	}
	if err := r.oneByOne(ctx, plan.controlPlane, func(ctx context.Context, n *member) error { return r.runControlPlane(ctx, n, u.slot) }); err != nil {
		return err
	}
	boot := slotBoot{kind: nodeapi.ChangeBoot, slot: func(*member) nodeapi.Slot { return u.slot }}
	if err := r.bootControlPlanes(ctx, controlPlanes(plan.boot), boot); err != nil {
		return err
	}
	return r.bootWorkers(ctx, workers(plan.boot), boot)
}

func (r *rollout) runControlPlane(ctx context.Context, n *member, slot nodeapi.Slot) error {
	r.notef("%s: starting the API server of %s", n, describeSlot(slot))
	return r.change(ctx, n, nodeapi.ChangeOrder{Kind: nodeapi.ChangeControlPlane, RootHash: slot.RootHash})
}

func (r *rollout) revertControlPlane(ctx context.Context, n *member) error {
	return r.runControlPlane(ctx, n, n.slots().Running)
}
