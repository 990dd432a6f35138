package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

type applyPlan struct {
	nodes []nodePlan
	// offered holds the settings of every kind of machine that the file allows.
	offered []nodeconfig.Settings
	// unpublished means that the cluster has others for machines that join, so no apply of this file has ended.
	unpublished bool
}

type nodePlan struct {
	member *member
	// skipped says why the node is left out.
	skipped string
	// old is what the node has, want what the file gives, and next as much of that as it can take.
	old, want, next nodeconfig.Settings
	kept            []string
}

func (p nodePlan) changes() bool { return p.skipped == "" && !manifests.SameSettings(p.old, p.next) }

func (p nodePlan) order() nodeapi.ChangeOrder {
	return nodeapi.ChangeOrder{Kind: nodeapi.ChangeSettings, Settings: &p.next}
}

func (p applyPlan) changing() []nodePlan {
	return slices.DeleteFunc(slices.Clone(p.nodes), func(node nodePlan) bool { return !node.changes() })
}

func (r *rollout) planApply(ctx context.Context, withTurn bool) (plan applyPlan, err error) {
	if err := r.settle(ctx, withTurn); err != nil {
		return plan, err
	}
	if ahead := where(r.nodes, func(n *member) bool { return isAhead(n.slots()) }); len(ahead) > 0 {
		return plan, fmt.Errorf("an upgrade is half done on %s; first %s", names(ahead), finishOrGoBack)
	}
	for _, selector := range r.file.Selectors() {
		settings, err := r.file.Settings(selector)
		if err != nil {
			return plan, err
		}
		plan.offered = append(plan.offered, settings)
	}
	for _, n := range r.nodes {
		node, err := r.planNode(ctx, n)
		if err != nil {
			return plan, err
		}
		plan.nodes = append(plan.nodes, node)
	}
	if plan.unpublished, err = r.isUnpublished(ctx, plan); nodeapi.CodeOf(err) == nodeapi.CodeNotFound {
		return plan, nil // The control plane's release lacks the call, which its own line reports.
	}
	return plan, err
}

func (r *rollout) planNode(ctx context.Context, n *member) (p nodePlan, err error) {
	skip := func(format string, args ...any) (nodePlan, error) {
		return nodePlan{member: n, skipped: fmt.Sprintf(format, args...)}, ctx.Err()
	}
	if !n.answered() {
		return skip("%v", n.err)
	}
	p.member = n
	switch p.old, err = r.call(n.machine).Settings(ctx); {
	case nodeapi.CodeOf(err) == nodeapi.CodeNotFound:
		return skip("its release takes other settings only with a new Ignition config and `imgctl node reset`")
	case canPass(err):
		return skip("%v", err)
	case err != nil:
		return p, fmt.Errorf("read the settings of %s: %w", n, err)
	}
	// Whatever else fails here has failed for the plan's offered settings already.
	if p.want, err = r.file.Settings(r.selectorOf(n.node)); err != nil {
		return skip("%v", err)
	}
	if fields := p.want.Config.Unchangeable(p.old.Config); len(fields) > 0 {
		return p, invalid.Errorf("%s gives %s another %s, which only a new cluster can have; nothing was changed, so put the old value back",
			r.file.Path, n, list(fields))
	}
	if role := p.want.Config.Role; role != p.old.Config.Role {
		return skip("the role %s needs a reinstall, with a new Ignition config and `imgctl node reset`", role)
	}
	p.next, p.kept = p.want.Over(p.old)
	return p, nil
}

func (c *Cluster) selectorOf(node nodeapi.Node) cluster.Selector {
	if slices.ContainsFunc(c.file.Machines(), func(m cluster.Machine) bool { return m.Name == node.Name }) {
		return cluster.Selector{Node: node.Name}
	}
	return cluster.Selector{Role: nodeconfig.Role(node.Role), Pool: node.Pool}
}
