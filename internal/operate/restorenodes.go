package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const promiseOff = "start it, or promise with --without that it stays off until it is wiped"

// findControlPlanes needs no cluster. It fails unless all are accounted for, since one that kept the
// old data could carry the old cluster on beside the restored one.
func (c *Cluster) findControlPlanes(ctx context.Context, without []string) (found []*member, err error) {
	s, err := c.findMembers(ctx)
	if err != nil {
		return nil, err
	}
	for i, m := range s.machines {
		if !m.answered() && !m.given && m.role == nodeconfig.ControlPlane {
			m = c.ask(ctx, m.source) // It may have had only a moment.
			s.machines[i] = m
		}
		known := slices.ContainsFunc(found, func(n *member) bool { return n.node.MachineID == m.status.MachineID })
		if m.isControlPlane() && c.isOwn(m) && m.status.MachineID != "" && !known {
			node := nodeapi.Node{Name: cmp.Or(m.status.Name, m.host), Role: string(m.proven), MachineID: m.status.MachineID}
			found = append(found, &member{node: node, machine: m})
		}
	}
	if len(found) == 0 {
		return nil, errors.New("no control plane answers; boot one with its Ignition config, or name one with --address" + s.silences())
	}
	without = slices.Compact(slices.Sorted(slices.Values(without)))
	for _, peer := range without {
		if n, ok := c.answersFor(ctx, found, peer); ok {
			return nil, invalid.Errorf("--without names %s, but %s answers; power it off, or let it take part", peer, n.machine)
		}
		if !slices.Contains(c.controlPlane.Peers, peer) && (c.controlPlane.Discovery.DNS == "" || !isAddress(peer)) {
			return nil, invalid.Errorf("--without %s is no entry of controlPlane.peers, and no address of controlPlane.discovery; give it as it stands there", peer)
		}
	}
	for _, m := range s.machines {
		// A name that means nothing from here cannot be matched to an --address, so only the count holds for it.
		unmatchable := errors.Is(m.err, errNotAsked) && len(m.addresses) == 0
		if m.role != nodeconfig.ControlPlane || m.host == "" || unmatchable || slices.Contains(without, m.host) {
			continue
		}
		if _, ok := c.answersFor(ctx, found, m.host); !ok && !m.isControlPlane() && (m.name == "" || slices.Contains(c.controlPlane.Peers, m.host)) {
			return nil, fmt.Errorf("the control plane %s does not answer; %s", m.host, promiseOff)
		}
	}
	if planned := c.plannedControlPlanes(); len(found)+len(without) < planned {
		return nil, fmt.Errorf("%d of the %d control planes answer; for each other one, %s%s", len(found), planned, promiseOff, s.silences())
	}
	return found, ctx.Err()
}

// answersFor returns the control plane that a name, a peer entry or an address means.
func (c *Cluster) answersFor(ctx context.Context, found []*member, ref string) (*member, bool) {
	if n, ok := first(found, func(n *member) bool { return n.host == ref || strings.EqualFold(n.node.Name, ref) }); ok {
		return n, true
	}
	addresses, _ := lookUp(ctx, ref) // What does not resolve matches none.
	return first(found, func(n *member) bool {
		// Forwarded ports share one address, so only the node's own count for those.
		return overlap(addresses, n.status.Addresses) || !n.given && overlap(addresses, n.addresses)
	})
}
