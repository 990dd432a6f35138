package control

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	statusTimeout = 4 * time.Second
	fanOutTimeout = 40 * time.Second
)

// census is who is in the cluster.
type census struct {
	record    nodeapi.Record
	holders   []ledger.Holder
	readiness map[string]string
}

// Nodes lists every holder of a name, and every peer that has not joined, with what each says of itself.
func (s *Service) Nodes(ctx context.Context) (nodeapi.Nodes, error) {
	all, err := serve(s, func(c session) (census, error) { return c.census(ctx) })
	if err != nil {
		all = census{record: s.lastRecord(), holders: s.roster.load()}
	}
	holders := append(all.holders, s.unjoined(ctx, all)...)
	// Control planes come first, so that dead workers cannot use up their time.
	slices.SortStableFunc(holders, func(a, b ledger.Holder) int { return cmp.Compare(a.Role, b.Role) })

	ctx, cancel := context.WithTimeout(ctx, fanOutTimeout)
	defer cancel()
	nodes := fanOut(holders, func(holder ledger.Holder) nodeapi.Node {
		node := s.visit(ctx, holder)
		node.Kubernetes = all.readiness[holder.Name]
		return node
	})
	return nodeapi.Nodes{Record: all.record, Stale: err != nil, Nodes: nodes}, nil
}

func (c session) census(ctx context.Context) (all census, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if all.record, err = readRecord(ctx, c.ledger); err != nil {
		return all, err
	}
	claims, err := c.ledger.Claims(ctx)
	if err != nil {
		return all, err
	}
	all.holders, all.readiness = holdersOf(claims), map[string]string{}
	_ = c.roster.save(all.holders) // Tend reports a disk that fails.
	return all, kube.Each(ctx, c.api, kube.NodesPath+"?"+kube.FromCache, func(node kube.Node) {
		all.readiness[node.Metadata.Name] = node.Readiness()
	})
}

// unjoined returns, without a machine ID, the peers that hold no name, this machine among them.
func (s *Service) unjoined(ctx context.Context, all census) (peers []ledger.Holder) {
	list := s.cachedPeers(ctx, all.record)
	entries := list.Entries
	if len(entries) == 0 {
		entries = list.Hosts
	}
	if own := s.node.Store.Get().Addresses; len(entries)+len(all.holders) == 0 && len(own) > 0 {
		entries = []string{own[0].String()}
	}
	for _, entry := range entries {
		addr, _ := netip.ParseAddr(entry)
		joined := slices.ContainsFunc(all.holders, func(holder ledger.Holder) bool {
			held, _ := entryOf(list, holder)
			return holder.Role == pki.ControlPlane && (held == entry || slices.Contains(holder.Addresses, addr))
		})
		if joined {
			continue
		}
		peer := ledger.Holder{Role: pki.ControlPlane, Entry: entry}
		if addr.IsValid() {
			peer.Addresses = []netip.Addr{addr}
		}
		peers = append(peers, peer)
	}
	return peers
}

// visit adds a machine's own Status, if it is the machine that is expected there.
func (s *Service) visit(ctx context.Context, holder ledger.Holder) nodeapi.Node {
	node := nodeapi.Node{
		Name: cmp.Or(holder.Name, holder.Entry), Role: string(holder.Role), Pool: holder.Pool,
		MachineID: holder.MachineID, Addresses: holder.Addresses,
	}
	host := holder.Entry
	if len(holder.Addresses) > 0 {
		host = holder.Addresses[0].String()
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := s.dial(host, 0).Status(ctx)
	switch {
	case err != nil:
		node.Unreachable = err.Error()
	case holder.MachineID == "":
		node.Name, node.Status = cmp.Or(status.Name, node.Name), &status
		if len(status.Addresses) > 0 {
			node.Addresses = status.Addresses
		}
	case holder.MachineID == status.MachineID:
		node.Status = &status
	default:
		node.Unreachable = fmt.Sprintf("another machine answers at %s, and is at %s", host, status.Step)
		if reason := cmp.Or(status.LastError, status.Waiting); reason != "" {
			node.Unreachable += ": " + reason
		}
	}
	return node
}
