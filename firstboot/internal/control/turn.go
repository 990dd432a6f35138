package control

import (
	"context"
	"fmt"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Turn takes, keeps or gives up the right to restart nodes.
func (s *Service) Turn(ctx context.Context, order nodeapi.TurnOrder) (nodeapi.Outcome, error) {
	return serve(s, func(c session) (nodeapi.Outcome, error) { return nodeapi.Outcome{}, c.turn(ctx, order) })
}

func (c session) turn(ctx context.Context, order nodeapi.TurnOrder) error {
	if order.Holder == "" {
		return nodeapi.Errorf(nodeapi.CodeInvalid, "the order names no holder")
	}
	held, err := c.ledger.Turn(ctx)
	if err != nil {
		return err
	}
	next := ledger.Turn{Holder: order.Holder, What: order.What, Until: time.Now().Add(nodeapi.TurnTerm), Version: held.Version}
	// A time far ahead comes from a clock that was wrong.
	left := time.Until(held.Until)
	switch theirs := held.Holder != order.Holder; {
	case order.Release && theirs:
		return nil
	case order.Release:
		next.Until = time.Time{}
	case theirs && left > 0 && left <= nodeapi.TurnTerm+maxClockGap:
		return nodeapi.Errorf(nodeapi.CodeConflict, "another change of the cluster is under way: %.200s; wait for it or, if it was killed, for %s", held.What, left.Round(time.Second))
	}
	return c.ledger.PutTurn(ctx, next)
}

// TakeTurn returns nil if this control plane may restart now: nobody else has the turn, and the others are ready.
func (s *Service) TakeTurn(ctx context.Context, what string) error {
	_, err := serve(s, func(c session) (none struct{}, _ error) {
		self := c.node.Store.Get()
		claims, err := c.ledger.ControlPlanes(ctx)
		if err != nil {
			return none, err
		}
		for _, claim := range claims {
			if claim.MachineID == self.MachineID {
				continue
			}
			if status := c.visit(ctx, claim.Holder).Status; status == nil || !status.Ready {
				return none, nodeapi.Errorf(nodeapi.CodeNotReady, "%s is not ready", claim.Name)
			}
		}
		return none, c.turn(ctx, nodeapi.TurnOrder{Holder: self.MachineID, What: fmt.Sprintf("%s, by %s itself", what, self.Name)})
	})
	return err
}
