package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

type nodeWork func(context.Context, *member) error

// oneByOne works on control planes, each once etcd can spare it.
func (r *rollout) oneByOne(ctx context.Context, nodes []*member, work nodeWork) error {
	for pending := slices.Clone(nodes); len(pending) > 0; {
		next, err := r.awaitSpare(ctx, pending...)
		if err != nil {
			return err
		}
		if err := work(ctx, next); err != nil {
			return err
		}
		pending = where(pending, func(n *member) bool { return n != next })
	}
	return nil
}

// inBatches works on so many nodes at once. A failure lets its batch finish, and starts no other.
func inBatches(ctx context.Context, nodes []*member, size int, work nodeWork) error {
	for batch := range slices.Chunk(nodes, size) {
		failures := make([]error, len(batch))
		var group sync.WaitGroup
		for i, n := range batch {
			group.Go(func() { failures[i] = work(ctx, n) })
		}
		group.Wait()
		if err := errors.Join(failures...); err != nil {
			return err
		}
	}
	return nil
}

// awaitSpare returns one of the control planes that can go down now. etcd's leader comes last, which
// keeps the elections to one.
func (r *rollout) awaitSpare(ctx context.Context, candidates ...*member) (*member, error) {
	deadline := time.Now().Add(min(r.pace.HealthTimeout, r.pace.Timeout))
	for told := false; ; pause(ctx, ChangePoll) {
		s, err := r.survey(ctx)
		if err != nil {
			return nil, err
		}
		leads := func(n *member) bool {
			status := s.joinedRow(s.current(n)).Status
			return status != nil && status.Etcd != nil && status.Etcd.State == nodeapi.EtcdLeader
		}
		for _, n := range slices.SortedStableFunc(slices.Values(candidates), func(a, b *member) int { return trueFirst(leads(b), leads(a)) }) {
			if err = r.mayGo(s, n); err == nil {
				return n, nil
			}
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("the rollout has stopped before %s: %w", names(candidates), err)
		}
		if !told {
			told = true
			r.notef("Waiting for the other control planes: %v", err)
		}
	}
}

// current returns the node as this survey lists it.
func (s *survey) current(n *member) nodeapi.Node {
	if node, ok := s.named(n.node.Name); ok {
		return node
	}
	return nodeapi.Node{Name: n.node.Name, Role: n.node.Role, MachineID: n.node.MachineID}
}

// mayGo also lets one of two healthy control planes go, as they could never change otherwise.
func (r *rollout) mayGo(s *survey, n *member) error {
	if err := s.takesOrders(); err != nil {
		return err
	}
	count, othersWell := 0, true
	m := n.machine
	for _, node := range s.list.Nodes {
		if !isControlPlane(node) {
			continue
		}
		count++
		switch status := s.joinedRow(node).Status; {
		case status != nil && status.Changing != nil:
			return fmt.Errorf("%s has a change (%s) under way", node.Name, status.Changing.Kind)
		case node.MachineID != n.node.MachineID:
			othersWell = othersWell && status != nil && status.Ready && !status.Rebooting && votes(status.Etcd)
		case status != nil:
			m.status = *status
		}
	}
	if !othersWell || count < len(s.list.Record.ControlPlanes) {
		warnings, err := s.canSpare(m)
		if err == nil && len(warnings) > 0 {
			err = fmt.Errorf("%s cannot go while another control plane is not ready: %s; look at `imgctl status`", n, list(warnings))
		}
		return err
	}
	if count < 3 && !r.warnedOfOutage {
		r.warnedOfOutage = true
		r.warnf("with fewer than three control planes, Kubernetes' API is down while one restarts")
	}
	return nil
}
