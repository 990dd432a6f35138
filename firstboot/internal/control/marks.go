package control

import (
	"context"
	"errors"
	"maps"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Mark changes a Node's labels and taints, which its kubelet sets only when it registers.
func (s *Service) Mark(ctx context.Context, order nodeapi.MarkOrder) (nodeapi.Outcome, error) {
	return serve(s, func(c session) (nodeapi.Outcome, error) {
		if !isName(order.Name) {
			return nodeapi.Outcome{}, c.unknownName(ctx, order.Name)
		}
		err := untilUncontested(func() error { return c.dropFromClaim(ctx, order) })
		if err == nil {
			err = untilUncontested(func() error { return c.api.Remark(ctx, order.Name, order.From, order.To) })
		}
		return nodeapi.Outcome{Actions: []string{"set the labels and taints of " + order.Name}}, err
	})
}

// dropFromClaim keeps Tend from putting old labels back before the node has reported its new ones.
func (c session) dropFromClaim(ctx context.Context, order nodeapi.MarkOrder) error {
	held, err := c.ledger.Claim(ctx, order.Name)
	if err != nil || !held.Exists() {
		return err
	}
	claim := held
	claim.Labels = maps.Clone(held.Labels)
	maps.DeleteFunc(claim.Labels, func(key, value string) bool {
		wanted, named := order.To.Labels[key]
		return !named || wanted != value
	})
	return c.putClaim(ctx, claim, held)
}

// untilUncontested repeats an edit that another writer has got ahead of.
func untilUncontested(edit func() error) error {
	for try := 1; ; try++ {
		if err := edit(); !errors.Is(err, kube.ErrConflict) || try == recordTries {
			return err
		}
	}
}
