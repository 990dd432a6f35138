package steps

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
)

// cluster decides which cluster the machine belongs to, and records that before anything acts on
// it. A lone control plane founds; a member never founds again.
func (n *Node) cluster(ctx context.Context) error {
	if member := n.Store.Get().Cluster; member != nil {
		n.Progress.Detail("member of " + member.Name)
		return nil
	}
	if n.Root.Exists(etcdData) {
		return sequence.Stuck(fmt.Errorf("%s holds a cluster that %s does not record; restore that file, or %s", etcdData, state.Path, startOver))
	}
	for _, peer := range n.Config.ControlPlane.Peers {
		if err := n.mustBe(ctx, peer); err != nil {
			return err
		}
	}
	n.Progress.Detail("founding " + n.Config.Cluster)
	return n.Store.Update(func(s *state.State) {
		s.Cluster = &state.Cluster{Name: n.Config.Cluster, ID: strings.ToLower(rand.Text()), Founder: s.MachineID}
	})
}

// mustBe makes sure that peer names this machine. Any other that boots the same config would found
// a second cluster.
func (n *Node) mustBe(ctx context.Context, peer string) error {
	addr, err := netip.ParseAddr(peer)
	addrs := []netip.Addr{addr}
	if err != nil {
		if addrs, err = n.System.Resolve(ctx, peer); err != nil {
			return fmt.Errorf("look up %s of controlPlane.peers: %w; add it to DNS, or list the address instead", peer, err)
		}
	}
	own := n.Store.Get().Addresses
	if !slices.ContainsFunc(addrs, func(a netip.Addr) bool { return slices.Contains(own, a.Unmap()) }) {
		return fmt.Errorf("controlPlane.peers names %s, but this node is %s, and joining is not supported by this release; "+
			"give this machine that address and reboot, or correct the list", peer, own[0])
	}
	return nil
}
