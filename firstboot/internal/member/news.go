package member

import (
	"net/netip"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/balancer"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// Adopt takes in the cluster's news. The credential comes first, so that a power cut never leaves
// the node with one that it knows to be revoked.
func (m *Member) Adopt(news nodeapi.Sync) error {
	if news.Credential != nil {
		if err := m.renew(*news.Credential); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	old := m.options.Store.Get().Record
	if news.Record.Serial <= old.Serial {
		return nil
	}
	// Written the other way round, a cut between the two would leave the list old for good.
	if err := m.writeServers(news.Record); err != nil {
		return err
	}
	news.Record.Oldest = max(news.Record.Oldest, old.Oldest)
	return m.options.Store.Update(func(s *state.State) { s.Record = news.Record })
}

// WriteServers tells the balancer of the API servers.
func (m *Member) WriteServers() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.writeServers(m.options.Store.Get().Record)
}

func (m *Member) writeServers(record nodeapi.Record) error {
	addrs := record.ControlPlanes
	// A founder is in no record at first, nor is one that has just moved.
	if own := m.options.Store.Get().Addresses; m.options.Config.Role == nodeconfig.ControlPlane && !slices.Contains(addrs, own[0]) {
		addrs = append(slices.Clip(addrs), own[0])
	}
	servers := make([]netip.AddrPort, len(addrs))
	for i, addr := range addrs {
		servers[i] = netip.AddrPortFrom(addr, manifests.APIServerPort)
	}
	return balancer.WriteServers(m.options.Root, servers)
}
