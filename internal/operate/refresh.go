package operate

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	refreshTimeout = 30 * time.Second
	// refreshesAtOnce is low because each one makes a node call a control plane.
	refreshesAtOnce = 16
)

// refreshAll has every node fetch the cluster's news, the control planes first, and lists those
// that do not have them afterwards.
func (c *Cluster) refreshAll(ctx context.Context, s *survey, current func(nodeapi.Status) bool) {
	failures := make([]error, len(s.list.Nodes))
	for _, controlPlanes := range []bool{true, false} {
		var group errgroup.Group
		group.SetLimit(refreshesAtOnce)
		for i, node := range s.list.Nodes {
			if isControlPlane(node) == controlPlanes {
				group.Go(func() error {
					failures[i] = c.refresh(ctx, s, node, current)
					return nil
				})
			}
		}
		_ = group.Wait() // failures holds the errors.
	}
	behind := 0
	for i, err := range failures {
		if err != nil {
			behind++
			c.resultf("%s will catch up by itself: %v", s.list.Nodes[i].Name, err)
		}
	}
	c.resultf("%d of %d nodes have the change.", len(failures)-behind, len(failures))
}

func (c *Cluster) refresh(ctx context.Context, s *survey, node nodeapi.Node, current func(nodeapi.Status) bool) error {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	m, err := c.reach(ctx, s, node)
	if err != nil {
		return err
	}
	status, err := c.call(m).Refresh(ctx)
	if err == nil && !current(status) {
		return errors.New("it answers, but does not have the change yet")
	}
	return err
}
