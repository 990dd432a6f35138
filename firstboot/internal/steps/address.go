package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/facts"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
)

const (
	addressLimit = 3 * time.Minute
	// linkGrace is how long other links get to find an address, once one link has.
	linkGrace = 15 * time.Second
)

// address picks the node's addresses. They are final once it is a member, since certificates and
// etcd's membership hold them.
func (n *Node) address(ctx context.Context) error {
	check := n.keptAddresses
	if n.Store.Get().Cluster == nil {
		check = n.chooseAddresses()
	}
	if err := n.Progress.Await(ctx, addressLimit, check); err != nil {
		return err
	}
	for _, addr := range n.Store.Get().Addresses {
		n.Progress.Detail(addr.String())
	}
	return nil
}

func (n *Node) chooseAddresses() func() (string, error) {
	var firstSeen time.Time
	return func() (string, error) {
		links, err := n.System.Links()
		if err != nil {
			return "", err
		}
		addrs, err := facts.ChooseAddresses(links, n.Config.Network)
		if errors.Is(err, facts.ErrNoAddress) {
			return err.Error(), nil
		}
		if err != nil {
			return "", err
		}
		if firstSeen.IsZero() {
			firstSeen = time.Now()
		}
		// Otherwise the choice would go to whichever DHCP server answered first.
		bare := slices.IndexFunc(links, func(l host.Link) bool { return len(l.Addresses) == 0 })
		if bare >= 0 && len(n.Config.Network.NodeCIDRs) == 0 && time.Since(firstSeen) < linkGrace {
			return links[bare].Name + " to get an address too", nil
		}
		return "", n.Store.Update(func(s *state.State) { s.Addresses = addrs })
	}
}

func (n *Node) keptAddresses() (string, error) {
	links, err := n.System.Links()
	if err != nil {
		return "", err
	}
	for _, addr := range n.Store.Get().Addresses {
		if _, ok := facts.LinkOf(links, addr); !ok {
			return fmt.Sprintf("%s, which the cluster knows this node by (%s); reserve it for this machine in DHCP", addr, facts.Describe(links)), nil
		}
	}
	return "", nil
}
