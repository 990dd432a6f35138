package steps

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/facts"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	addressLimit = 3 * time.Minute
	// linkGrace is how long other links get to find an address, once one link has.
	linkGrace = 15 * time.Second
	// staticGrace is the same for a link with a static address, which lacks only a carrier.
	staticGrace = 45 * time.Second
	// moveGrace is how long a member's address gets to come back, once there is another.
	moveGrace = time.Minute
)

// address picks the node's addresses. A member keeps them for as long as it has them, since
// certificates and etcd's membership hold them.
func (n *Node) address(ctx context.Context) error {
	check := n.keepAddresses()
	if n.Store.Get().Cluster == nil {
		if err := n.awaitPlatform(ctx); err != nil {
			return err
		}
		check = n.chooseAddresses()
	}
	if err := n.Progress.AwaitSoon(ctx, addressLimit, check); err != nil {
		return err
	}
	n.Progress.Detail(list(n.Store.Get().Addresses))
	if n.Store.Get().Cluster == nil {
		if err := n.withLinks(n.checkLink); err != nil {
			return err
		}
	}
	return n.withLinks(n.keepNetwork)
}

func (n *Node) chooseAddresses() func() (string, error) {
	var firstSeen time.Time
	return func() (string, error) {
		links, err := n.System.Links()
		if err != nil {
			return "", err
		}
		addrs, err := facts.ChooseAddresses(links, n.Config, nil, n.instance().Primary...)
		if errors.Is(err, facts.ErrNoAddress) {
			return err.Error(), nil
		}
		if firstSeen.IsZero() {
			firstSeen = time.Now()
		}
		// An address that is yet to come may also settle a choice that cannot be made now.
		if late := n.lateLink(links, addrs, time.Since(firstSeen)); late != "" {
			return late, nil
		}
		if err != nil {
			return "", err
		}
		return "", n.Store.Update(func(s *state.State) { s.Addresses = addrs })
	}
}

// lateLink names what could still change the choice, which would else go to the fastest link.
func (n *Node) lateLink(links []host.Link, chosen []netip.Addr, waited time.Duration) string {
	in, ranged := n.instance(), len(n.Config.Network.NodeCIDRs) > 0
	// The platform's static addresses are about to replace a lease, which may lie in the ranges too.
	expected := facts.StaticAddresses(nodeconfig.Config{Interfaces: in.Links})
	if !ranged {
		expected = append(expected, facts.StaticAddresses(n.Config)...)
	}
	if !ranged && len(n.Config.Interfaces) == 0 {
		for _, addr := range in.Primary {
			inUse := slices.ContainsFunc(n.Config.Network.ServiceCIDRs, func(p netip.Prefix) bool { return p.Addr().Is4() == addr.Is4() })
			if inUse && !slices.Contains(expected, addr) {
				expected = append(expected, addr)
			}
		}
	}
	if missing := facts.Missing(links, expected); len(missing) > 0 && waited < staticGrace {
		return "the link of " + list(missing) + " to come up too"
	}
	if ranged || !slices.ContainsFunc(chosen, func(a netip.Addr) bool { return !slices.Contains(in.Primary, a) }) {
		return ""
	}
	if bare := slices.IndexFunc(links, func(l host.Link) bool { return len(l.Addresses) == 0 }); bare >= 0 && waited < linkGrace {
		return links[bare].Name + " to get an address too"
	}
	return ""
}

// keepAddresses waits for the recorded addresses, or for others that stay long enough to move to.
func (n *Node) keepAddresses() func() (string, error) {
	var (
		offered []netip.Addr
		since   time.Time
	)
	return func() (string, error) {
		links, err := n.System.Links()
		if err != nil {
			return "", err
		}
		current := n.Store.Get().Addresses
		lost := facts.Missing(links, current)
		if len(lost) == 0 {
			return "", nil
		}
		wanted := list(lost) + ", which the cluster knows this node by"
		if obstacle := n.moveObstacle(lost); obstacle != "" {
			return fmt.Sprintf("%s (%s); %s", wanted, facts.Describe(links), obstacle), nil
		}
		addrs, err := facts.ChooseAddresses(links, n.Config, current, n.instance().Primary...)
		if !slices.Equal(addrs, offered) {
			offered, since = addrs, time.Now()
		}
		switch {
		case errors.Is(err, facts.ErrNoAddress):
			return fmt.Sprintf("%s, or else %v", wanted, err), nil
		case err != nil:
			return fmt.Sprintf("%s; it cannot move, as %v", wanted, err), nil
		case time.Since(since) < moveGrace:
			return fmt.Sprintf("%s; unless that is back within %s, %s moves to %s", wanted, moveGrace, n.mover(), list(addrs)), nil
		}
		return "", n.recordMove(addrs)
	}
}

func list(addrs []netip.Addr) string {
	texts := make([]string, len(addrs))
	for i, addr := range addrs {
		texts[i] = addr.String()
	}
	return strings.Join(texts, ", ")
}
