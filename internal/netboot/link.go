package netboot

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// probeTimeout allows for two lost packets.
const probeTimeout = 4 * time.Second

// link is the one interface that is served.
type link struct {
	name       string
	index, mtu int
	// address is the interface's first, which machines are told.
	address netip.Addr
	subnets []netip.Prefix
}

func findLink(name string) (link, error) {
	all, err := net.Interfaces()
	if err != nil {
		return link{}, fmt.Errorf("list the network interfaces: %w", err)
	}
	var names []string
	for _, candidate := range all {
		if candidate.Name == name {
			return newLink(candidate)
		}
		names = append(names, candidate.Name)
	}
	return link{}, invalid.Errorf("there is no interface %q; give --interface one of %s", name, strings.Join(names, ", "))
}

func newLink(i net.Interface) (link, error) {
	if i.Flags&net.FlagUp == 0 {
		return link{}, invalid.Errorf("%s is down; raise it with `ip link set %[1]s up`", i.Name)
	}
	addresses, err := i.Addrs()
	if err != nil {
		return link{}, fmt.Errorf("list the addresses of %s: %w", i.Name, err)
	}
	l := link{name: i.Name, index: i.Index, mtu: i.MTU}
	for _, address := range addresses {
		if subnet, err := netip.ParsePrefix(address.String()); err == nil && subnet.Addr().Is4() {
			l.subnets = append(l.subnets, subnet)
		}
	}
	if len(l.subnets) == 0 {
		return link{}, invalid.Errorf("%s has no IPv4 address; give it one in the machines' subnet with `ip address add ADDRESS/LENGTH dev %[1]s`, "+
			"or name the bridge or bond that it belongs to", i.Name)
	}
	l.address = l.subnets[0].Addr()
	return l, nil
}

// peer is what the network, rather than the request, says of a request's sender.
type peer struct {
	address netip.Addr
	// routed is set for another subnet, whose MACs cannot be seen.
	routed bool
	// mac is where answers go. It is empty if that is unknown.
	mac string
}

func (l link) peer(address netip.Addr) peer {
	p := peer{address: address}
	if p.routed = !slices.ContainsFunc(l.subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address) }); p.routed {
		return p
	}
	p.mac = l.neighbour(address)
	return p
}

// runsNode reports whether the node API listens at an address. An installer refuses the connection at once.
func (l link) runsNode(ctx context.Context, address netip.Addr) bool {
	dialer := net.Dialer{Control: l.bind, Timeout: probeTimeout}
	// A client must not be able to cut the probe short.
	conn, err := dialer.DialContext(context.WithoutCancel(ctx), "tcp4", netip.AddrPortFrom(address, nodeapi.Port).String())
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
