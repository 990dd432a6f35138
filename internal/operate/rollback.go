package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Rollback takes nodes back to the image that each ran before.
func (c *Cluster) Rollback(ctx context.Context, selection Selection, pace Pace, change Change) error {
	return c.roll(ctx, "rollback", pace, func(ctx context.Context, r *rollout) error {
		if err := r.settle(ctx, !change.DryRun); err != nil {
			return err
		}
		selected, err := r.pick(selection)
		if err != nil {
			return err
		}
		var skipped error
		if silent := where(selected, func(n *member) bool { return !n.answered() }); len(silent) > 0 {
			for _, n := range silent {
				c.resultf("%s is skipped: %v", n, n.err)
			}
			skipped = fmt.Errorf("no answer comes from %s, which was left as it is; bring it back, and name it with --node", names(silent))
		}
		selected = answering(selected)
		going := r.goingBack(selected)
		if err := r.checkRollback(selected, going); err != nil {
			return fmt.Errorf("nothing was rolled back: %w", err)
		}
		if plan := planRollback(selected, going, pace); len(plan.Actions) == 0 {
			c.resultf("Nothing to roll back: no selected node that answers has an earlier image to go back to.")
		} else if agreed, err := c.agree(ctx, change, plan, "Roll these nodes back? The image that they leave comes back only with another upgrade."); !agreed {
			return err
		}
		if change.DryRun {
			return skipped
		}
		formerProfiles := profilesOf(going)
		if err := r.rollBack(ctx, selected, going); err != nil {
			return err
		}
		return errors.Join(r.concludeRollback(ctx, formerProfiles), skipped)
	})
}

// goingBack spares the nodes that a half-done upgrade has not reached: theirs is the image to go back to.
func (r *rollout) goingBack(selected []*member) []*member {
	recorded := r.seen.list.Record.Image
	halfDone := slices.ContainsFunc(r.nodes, func(n *member) bool {
		slots := n.slots()
		moved := slots.CanRollBack && slots.Running.RootHash != recorded.RootHash &&
			(slots.Idle.RootHash == recorded.RootHash || slots.Running.Profile == recorded.Profile)
		return moved || isAhead(slots) && slots.ControlPlane != recorded.RootHash
	})
	return where(selected, func(n *member) bool {
		return n.slots().CanRollBack && (!halfDone || n.slots().Running.RootHash != recorded.RootHash)
	})
}

func planRollback(selected, going []*member, pace Pace) (plan nodeapi.Outcome) {
	for _, n := range slices.Concat(workers(going), controlPlanes(going)) {
		plan.Actions = append(plan.Actions, fmt.Sprintf("%s: %s from %s into %s", n, pace.rebootVerb(), describeSlot(n.slots().Running), describeSlot(n.slots().Idle)))
	}
	addPhase(&plan, "go back to the API server of the running image", where(selected, func(n *member) bool { return isAhead(n.slots()) && !slices.Contains(going, n) }))
	return plan
}

func (r *rollout) checkRollback(selected, going []*member) error {
	const cure = "upgrade to a mended image, or reinstall the old one and use `imgctl etcd restore`"
	recorded := r.seen.list.Record.Image
	for _, n := range going {
		switch slots := n.slots(); {
		case imagemeta.Minor(recorded.Kubernetes) > imagemeta.Minor(slots.Idle.Kubernetes):
			return fmt.Errorf("the cluster has concluded its upgrade to Kubernetes %s, and the earlier image of %s has %s; %s", recorded.Kubernetes, n, slots.Idle.Kubernetes, cure)
		case imagemeta.Minor(slots.Etcd) > imagemeta.Minor(slots.Idle.Etcd):
			return fmt.Errorf("%s runs etcd %s, whose data the %s of its earlier image cannot read; %s", n, slots.Etcd, slots.Idle.Etcd, cure)
		}
	}
	kubelet := func(n *member) string {
		if slices.Contains(going, n) {
			return n.slots().Idle.Kubernetes
		}
		return n.slots().Running.Kubernetes
	}
	api := func(n *member) string {
		if slices.Contains(selected, n) {
			return kubelet(n)
		}
		return apiServer(n.slots())
	}
	stepsDown := slices.ContainsFunc(controlPlanes(selected), func(n *member) bool { return imagemeta.Minor(api(n)) < imagemeta.Minor(apiServer(n.slots())) })
	if silent := where(r.nodes, func(n *member) bool { return !n.answered() }); stepsDown && len(silent) > 0 {
		return fmt.Errorf("no answer comes from %s, whose kubelet may be newer than the API servers would be; bring it back, or use `imgctl node remove`", names(silent))
	}
	return checkKubelets(r.nodes, kubelet, api)
}

func (r *rollout) rollBack(ctx context.Context, selected, going []*member) error {
	// A run that was cut short may have left one of them cordoned.
	staying := where(selected, func(n *member) bool { return !slices.Contains(going, n) })
	if err := inBatches(ctx, staying, refreshesAtOnce, r.undoDrain); err != nil {
		return err
	}
	if err := r.recheckHealth(ctx, staying, nodeapi.ChangeRollback); err != nil {
		return err
	}
	boot := slotBoot{kind: nodeapi.ChangeRollback, slot: func(n *member) nodeapi.Slot { return n.slots().Idle }}
	if err := r.bootWorkers(ctx, workers(going), boot); err != nil {
		return err
	}
	if err := r.bootControlPlanes(ctx, controlPlanes(going), boot); err != nil {
		return err
	}
	return r.oneByOne(ctx, where(selected, func(n *member) bool { return isAhead(n.slots()) }), func(ctx context.Context, n *member) error {
		if err := r.revertControlPlane(ctx, n); err != nil {
			return err
		}
		r.resultf("%s runs the API server of %s.", n, describeSlot(n.slots().Running))
		return nil
	})
}

func (r *rollout) concludeRollback(ctx context.Context, formerProfiles []string) error {
	if err := r.settle(ctx, false); err != nil || len(r.nodes) == 0 {
		return err
	}
	target, recorded := r.nodes[0].slots().Running, r.seen.list.Record.Image
	// With a control plane that can still go back, this would conclude an upgrade.
	upgraded := slices.ContainsFunc(controlPlanes(r.nodes), func(n *member) bool { return n.slots().CanRollBack })
	stale := recorded.RootHash != "" && recorded.RootHash != target.RootHash || len(r.etcdHeld()) > 0
	if target.RootHash == "" || upgraded || !stale || len(r.behind(target)) > 0 {
		return nil
	}
	return r.conclude(ctx, target, formerProfiles)
}
