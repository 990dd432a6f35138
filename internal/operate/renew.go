package operate

import (
	"context"
	"fmt"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// RenewCertificates has control planes renew theirs now, one at a time.
func (c *Cluster) RenewCertificates(ctx context.Context, selection Selection, pace Pace, change Change) error {
	return c.roll(ctx, "certs renew", pace, func(ctx context.Context, r *rollout) error {
		if err := r.settle(ctx, !change.DryRun); err != nil {
			return err
		}
		selected, err := r.pick(selection)
		if err != nil {
			return err
		}
		if others := workers(selected); len(selection.Nodes) > 0 && len(others) > 0 {
			return invalid.Errorf("%s is a worker, whose kubelet renews its own certificates; name a control plane", others[0])
		}
		selected = controlPlanes(selected)
		if silent, ok := first(selected, func(n *member) bool { return !n.answered() }); ok {
			return fmt.Errorf("%w\nNothing was renewed; name the other control planes with --node", silent.err)
		}
		var plan nodeapi.Outcome
		addPhase(&plan, "renew the certificates, and restart what uses them", selected)
		if agreed, err := c.agree(ctx, change, plan, ""); !agreed {
			return err
		}
		return r.oneByOne(ctx, selected, func(ctx context.Context, n *member) error {
			c.notef("%s: renewing its certificates", n)
			if err := r.change(ctx, n, nodeapi.ChangeOrder{Kind: nodeapi.ChangeCertificates}); err != nil {
				return err
			}
			c.resultf("%s has new certificates.", n)
			return nil
		})
	})
}
