package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const listTimeout = time.Minute

// survey is one look at a cluster.
type survey struct {
	machines []machine
	// members holds the control planes that answered for a cluster, the fittest first.
	members []machine
	// list comes from lister, one of them. Without it, listErr says why.
	list    nodeapi.Nodes
	lister  machine
	listErr error
	// unjoined holds the peers that came with the list but hold no name. list has only those that do.
	unjoined []nodeapi.Node
}

// findMembers asks the machines for their own status.
func (c *Cluster) findMembers(ctx context.Context, extra ...string) (*survey, error) {
	sources, err := c.sources(ctx, extra...)
	if err != nil {
		return nil, err
	}
	s := &survey{machines: c.askAll(ctx, sources)}
	for _, m := range s.machines {
		if m.isMember() {
			s.members = append(s.members, m)
		}
	}
	slices.SortStableFunc(s.members, func(a, b machine) int {
		return cmp.Or(trueFirst(votes(a.status.Etcd), votes(b.status.Etcd)), trueFirst(a.status.Ready, b.status.Ready))
	})
	return s, ctx.Err()
}

// soundMembers returns the control planes that can speak for the cluster, the best first.
func (c *Cluster) soundMembers(ctx context.Context) ([]machine, error) {
	s, err := c.findMembers(ctx)
	if err != nil {
		return nil, err
	}
	return s.members, cmp.Or(s.noMember(), s.split())
}

// survey also gets the cluster's own list of nodes, if a control plane has one.
func (c *Cluster) survey(ctx context.Context, extra ...string) (*survey, error) {
	s, err := c.findMembers(ctx, extra...)
	if err != nil {
		return nil, err
	}
	s.listErr = s.noMember()
	for _, m := range s.members {
		if s.lister.host != "" && (!s.list.Stale || !votes(m.status.Etcd)) {
			break
		}
		limited, cancel := context.WithTimeout(ctx, listTimeout)
		list, err := c.call(m).Nodes(limited)
		cancel()
		switch {
		case err == nil:
			s.list, s.lister, s.listErr = list, m, nil
		case s.lister.host == "":
			s.listErr = cmp.Or(s.listErr, err)
		}
	}
	all := s.list.Nodes
	s.list.Nodes = nil
	for _, node := range all {
		if node.MachineID == "" {
			s.unjoined = append(s.unjoined, node)
		} else {
			s.list.Nodes = append(s.list.Nodes, node)
		}
	}
	return s, ctx.Err()
}

// surveyForOrder is survey for an order that needs one cluster, with Kubernetes up.
func (c *Cluster) surveyForOrder(ctx context.Context) (*survey, error) {
	s, err := c.survey(ctx)
	if err != nil {
		return nil, err
	}
	return s, s.takesOrders()
}

func (s *survey) takesOrders() error {
	if err := cmp.Or(s.split(), s.listErr); err != nil {
		return err
	}
	if s.list.Stale {
		return errors.New("no control plane can reach Kubernetes, which holds the cluster's records; `imgctl status` shows what they wait for")
	}
	return nil
}

func (s *survey) noMember() error {
	switch {
	case len(s.members) > 0:
		return nil
	case slices.ContainsFunc(s.machines, machine.isControlPlane):
		return errors.New("no control plane that answers is a member of a cluster; `imgctl status` shows what they wait for")
	case slices.ContainsFunc(s.machines, machine.answered):
		return errors.New("only workers answer, and they cannot speak for the cluster; name a control plane with --address" + s.silences())
	}
	return errors.New("no node answers" + s.silences())
}

// silences gives a line for each machine that was asked in vain.
func (s *survey) silences() (text string) {
	for _, m := range s.machines {
		if !m.answered() && m.host != "" && !errors.Is(m.err, errNotAsked) {
			text += "\n  " + m.err.Error()
		}
	}
	return text
}

// split is the fault of control planes that record different clusters.
func (s *survey) split() error {
	clusters, seen := map[string][]string{}, map[string]bool{}
	add := func(status nodeapi.Status, name string) {
		if status.ClusterID != "" && !status.Removed && !seen[status.MachineID] {
			clusters[status.ClusterID], seen[status.MachineID] = append(clusters[status.ClusterID], name), true
		}
	}
	for _, m := range s.members {
		add(m.status, m.String())
	}
	for _, node := range s.list.Nodes {
		if isControlPlane(node) && node.Status != nil {
			add(*node.Status, node.Name)
		}
	}
	// A control plane of another cluster holds no name in this one.
	for _, peer := range s.unjoined {
		if peer.Status != nil && peer.Status.Role == peer.Role {
			add(*peer.Status, peer.Name)
		}
	}
	if len(clusters) < 2 {
		return nil
	}
	var sides []string
	for _, id := range slices.Sorted(maps.Keys(clusters)) {
		sides = append(sides, id+" on "+strings.Join(clusters[id], ", "))
	}
	return fmt.Errorf("the control planes belong to %d DIFFERENT CLUSTERS: %s. Power off those of the cluster that you do not want, "+
		"save what you need from it, and write the image to their disks again", len(clusters), strings.Join(sides, "; "))
}

func isControlPlane(node nodeapi.Node) bool { return node.Role == string(nodeconfig.ControlPlane) }

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
