package operate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// member is a node with the machine that holds its name. Its host stays the one that the survey
// found, and its status is the last one seen.
type member struct {
	node nodeapi.Node
	machine
}

func (n *member) String() string { return n.node.Name }

// slots is zero if the node has not told of them.
func (n *member) slots() nodeapi.Slots {
	if n.status.Slots == nil {
		return nodeapi.Slots{}
	}
	return *n.status.Slots
}

// reachAll gives the control planes and then the workers, each by name.
func (c *Cluster) reachAll(ctx context.Context, s *survey) []*member {
	nodes := make([]*member, len(s.list.Nodes))
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for i, node := range s.list.Nodes {
		group.Go(func() error {
			m, err := c.reach(ctx, s, node)
			m.err = err
			nodes[i] = &member{node: node, machine: m}
			return nil
		})
	}
	_ = group.Wait() // Each member holds its own error.
	slices.SortFunc(nodes, func(a, b *member) int {
		return cmp.Or(trueFirst(isControlPlane(a.node), isControlPlane(b.node)), cmp.Compare(a.node.Name, b.node.Name))
	})
	return nodes
}

// Selection picks the nodes that it names and those of its pools. An empty one picks all.
type Selection struct{ Nodes, Pools []string }

func (r *rollout) pick(selection Selection) ([]*member, error) {
	if len(selection.Nodes)+len(selection.Pools) == 0 {
		return r.nodes, nil
	}
	picked := map[string]bool{}
	for _, name := range selection.Nodes {
		node, ok := r.seen.named(name)
		if !ok {
			return nil, r.seen.noSuchNode(name)
		}
		picked[node.Name] = true
	}
	for _, pool := range selection.Pools {
		nodes := where(r.nodes, func(n *member) bool { return pool != "" && cmp.Or(n.status.Pool, n.node.Pool) == pool })
		if len(nodes) == 0 {
			return nil, invalid.Errorf("no node is in a pool named %q; `imgctl status --json` shows each node's pool", pool)
		}
		for _, n := range nodes {
			picked[n.node.Name] = true
		}
	}
	return where(r.nodes, func(n *member) bool { return picked[n.node.Name] }), nil
}

func where(nodes []*member, keep func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *member) bool { return !keep(n) })
}

func controlPlanes(nodes []*member) []*member {
	return where(nodes, func(n *member) bool { return isControlPlane(n.node) })
}

func workers(nodes []*member) []*member {
	return where(nodes, func(n *member) bool { return !isControlPlane(n.node) })
}

func answering(nodes []*member) []*member { return where(nodes, (*member).answered) }

func names(nodes []*member) string {
	all := make([]string, len(nodes))
	for i, n := range nodes {
		all[i] = n.node.Name
	}
	return list(all)
}

func list(items []string) string { return strings.Join(items, ", ") }
