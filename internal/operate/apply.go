package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const withdrawnQuestion = "Is every control-plane Ignition config with the old peer list withdrawn, from user data, boot servers and media? " +
	"A blank machine that boots one asks only the old peers, and could found a second cluster."

// Apply takes the cluster file to the cluster: its peer list, each node's settings, and the add-ons.
func (c *Cluster) Apply(ctx context.Context, pace Pace, change Change) error {
	if c.file == nil {
		return c.fileErr
	}
	return c.roll(ctx, "apply", pace, func(ctx context.Context, r *rollout) error {
		plan, err := r.planApply(ctx, false)
		if err != nil {
			return err
		}
		r.showApply(plan)
		for _, p := range plan.changing() {
			if err := r.check(ctx, p.member, p.order()); err != nil {
				return err
			}
		}
		if err := r.applyPeers(ctx, change); err != nil {
			return err
		}
		switch {
		case len(plan.changing()) == 0 && !plan.unpublished:
			c.resultf("No node's settings need to change.")
			return nil
		case change.DryRun:
			c.resultf("Dry run, so nothing was changed.")
			return nil
		}
		// Another operator may have acted between the plan and the turn.
		if plan, err = r.planApply(ctx, true); err != nil {
			return err
		}
		return r.apply(ctx, plan)
	})
}

func (r *rollout) applyPeers(ctx context.Context, change Change) error {
	order := nodeapi.PeersOrder{Peers: slices.Sorted(slices.Values(r.controlPlane.Peers)), Discovery: nodeapi.Discovery(r.controlPlane.Discovery)}
	if record := r.seen.list.Record; slices.Equal(order.Peers, slices.Sorted(slices.Values(record.Peers))) && order.Discovery == record.Discovery {
		r.resultf("The cluster has the peer list of %s already.", r.file.Path)
		return nil
	}
	done, err := r.order(ctx, change, withdrawnQuestion, func(dryRun bool) (nodeapi.Outcome, error) {
		order.DryRun = dryRun
		return r.call(r.seen.lister).SetPeers(ctx, order)
	})
	if done {
		r.refreshAll(ctx, r.seen, func(nodeapi.Status) bool { return true })
		r.resultf("Make the Ignition configs anew with `imgctl ignition`, and boot any new control planes with them.")
	}
	return err
}

func (r *rollout) apply(ctx context.Context, plan applyPlan) error {
	var nodes []*member
	plans, published := map[*member]nodePlan{}, map[string]bool{}
	for _, p := range plan.changing() {
		nodes, plans[p.member] = append(nodes, p.member), p
		if err := r.publish(ctx, p.want, published); err != nil {
			return err
		}
	}
	work := func(ctx context.Context, n *member) error { return r.applyTo(ctx, plans[n]) }
	if err := r.oneByOne(ctx, controlPlanes(nodes), work); err != nil {
		return err
	}
	if err := inBatches(ctx, workers(nodes), r.pace.MaxUnavailable, work); err != nil {
		return err
	}
	if err := r.applyAddons(ctx, plan); err != nil {
		return err
	}
	// This comes last, so that a run that was cut short shows.
	for _, settings := range plan.offered {
		if err := r.publish(ctx, settings, published); err != nil {
			return err
		}
	}
	if _, err := r.publishCurrent(ctx, plan, false); err != nil {
		return fmt.Errorf("record the settings for machines that join later: %w", err)
	}
	r.resultf("Applied %s: %d of %d nodes changed. Machines that join later get these settings.", r.file.Path, len(nodes), len(plan.nodes))
	return nil
}

func (r *rollout) applyTo(ctx context.Context, p nodePlan) error {
	r.notef("%s: taking revision %s", p.member, manifests.RevisionOf(p.next))
	from, to := marksOf(p.old.Config), marksOf(p.next.Config)
	if err := r.mark(ctx, p.member, from, to); err != nil {
		return err
	}
	err := r.change(ctx, p.member, p.order())
	if err == nil {
		r.resultf("%s has revision %s.", p.member, manifests.RevisionOf(p.next))
	} else if _, unchanged := errors.AsType[unchangedError](err); unchanged && ctx.Err() == nil {
		if err := r.mark(ctx, p.member, to, from); err != nil {
			r.warnf("%v", err)
		}
	}
	return err
}

func (r *rollout) applyAddons(ctx context.Context, plan applyPlan) error {
	var current []*member
	addons, proxyGone := plan.unpublished, false
	for _, p := range plan.nodes {
		if p.skipped != "" {
			continue
		}
		current = append(current, p.member)
		addons = addons || p.changes() && isControlPlane(p.member.node)
		proxyGone = proxyGone || !hasKubeProxy(p.next.Config) && (plan.unpublished || hasKubeProxy(p.old.Config))
	}
	if addons {
		if len(controlPlanes(current)) == 0 {
			return fmt.Errorf("no control plane has the settings of %s, so the add-ons were left as they are; mend what is reported above", r.file.Path)
		}
		if err := r.updateAddons(ctx, controlPlanes(current)[0]); err != nil {
			return err
		}
	}
	if !proxyGone {
		return nil
	}
	r.notef("Removing any rules that kube-proxy has left.")
	work := func(ctx context.Context, n *member) error {
		return r.change(ctx, n, nodeapi.ChangeOrder{Kind: nodeapi.ChangeKubeProxyRules})
	}
	if err := inBatches(ctx, controlPlanes(current), 1, work); err != nil {
		return err
	}
	return inBatches(ctx, workers(current), r.pace.MaxUnavailable, work)
}

func (r *rollout) updateAddons(ctx context.Context, n *member) error {
	r.notef("%s: updating the add-ons", n)
	return r.change(ctx, n, nodeapi.ChangeOrder{Kind: nodeapi.ChangeAddons})
}

func hasKubeProxy(config nodeconfig.Config) bool {
	return config.Fixed()[nodeconfig.KubeProxyMode] != nodeconfig.NoKubeProxy
}
