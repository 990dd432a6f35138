package cluster

import (
	"net/netip"
	"slices"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// settlePeers takes the peers from nodes if the file names none, and checks that the two agree.
func (l loader) settlePeers(written controlPlane) {
	settings := &l.common.ControlPlane
	var fixed []string
	var unfixed []machine
	for i, m := range l.nodes {
		addr := l.staticAddress(m)
		l.nodes[i].address = addr
		switch {
		case m.role == nodeconfig.ControlPlane && addr.IsValid():
			fixed = append(fixed, addr.String())
		case m.role == nodeconfig.ControlPlane:
			unfixed = append(unfixed, m)
		}
		if m.role == nodeconfig.ControlPlane {
			settings.Names = append(settings.Names, m.name)
		}
		l.checkAmongPeers(m, addr)
	}
	slices.Sort(settings.Names)
	switch peers, listed := len(settings.Peers), len(settings.Names); {
	case settings.Discovery != nodeconfig.Discovery{}:
		if count := settings.Discovery.Count; count > 0 && count < listed {
			l.doc.Faultf("controlPlane.discovery.count", "is %d, but nodes has %d control planes; count each one", count, listed)
		}
	case peers == 0 && listed > 1 && len(unfixed) > 0:
		l.doc.Faultf("controlPlane.peers", "missing, and the control plane %s has no static address to take; list each one's address or DNS name, or set controlPlane.discovery",
			yamlfile.Quote(unfixed[0].name))
	case peers == 0:
		// Sorted, so that the order of nodes changes no config.
		settings.Peers = slices.Compact(slices.Sorted(slices.Values(fixed)))
	case peers < listed:
		l.doc.Faultf("controlPlane.peers", "lists %d, but nodes has %d control planes; list each one", peers, listed)
	default:
		l.checkPeerRanges()
	}
	settings.Schedulable = valueOr(written.Schedulable, settings.Size() <= 1)
}

// staticAddress returns the address that a listed machine will take as its first, if the file
// decides it. It refuses interfaces among which the machine could not choose.
func (l loader) staticAddress(m machine) (first netip.Addr) {
	config := l.resolve(m)
	dynamic := len(config.Interfaces) == 0 || slices.ContainsFunc(config.Interfaces, func(link nodeconfig.Interface) bool {
		return link.DHCP || slices.Contains(link.Addresses, netip.Prefix{})
	})
	for i, family := range config.Network.ServiceCIDRs {
		if !family.IsValid() {
			continue
		}
		name, found := "IPv6", config.AddressCandidates(family.Addr().Is4())
		if family.Addr().Is4() {
			name = "IPv4"
		}
		switch {
		case len(found) > 1:
			l.doc.Faultf(m.field("interfaces"), "the node's address could be %s or %s; set network.nodeCIDRs to a range that holds only one", found[0], found[1])
		case len(found) == 0 && !dynamic:
			l.doc.Faultf(m.field("interfaces"), "the node would have no %s address, or none in network.nodeCIDRs; add one, or set `dhcp: true`", name)
		case len(found) == 1 && i == 0:
			first = found[0]
		}
	}
	return first
}

func (l loader) checkAmongPeers(m machine, addr netip.Addr) {
	peers := l.common.ControlPlane.Peers
	if !addr.IsValid() || len(peers) == 0 {
		return
	}
	isName := func(peer string) bool { _, err := netip.ParseAddr(peer); return err != nil }
	switch isPeer := slices.Contains(peers, addr.String()); {
	case isPeer && m.role == nodeconfig.Worker:
		l.doc.Faultf(m.field("role"), "the worker's address, %s, is in controlPlane.peers; change the role or the address", addr)
	case !isPeer && m.role == nodeconfig.ControlPlane && !slices.ContainsFunc(peers, isName):
		l.doc.Faultf(m.field("interfaces"), "the control plane's address, %s, is not in controlPlane.peers; correct one of them", addr)
	}
}

// checkPeerRanges refuses a peer's address that no machine would take as its own.
func (l loader) checkPeerRanges() {
	ranges := slices.Clone(l.top.nodeCIDRs)
	if len(ranges) == 0 || slices.Contains(ranges, netip.Prefix{}) {
		return
	}
	for _, m := range l.scopes() {
		ranges = append(ranges, m.layers[len(m.layers)-1].nodeCIDRs...)
	}
	for i, peer := range l.common.ControlPlane.Peers {
		if addr, err := netip.ParseAddr(peer); err == nil && !contains(ranges, addr) {
			l.doc.Rejectf(yamlfile.Index("controlPlane.peers", i), "%s lies outside network.nodeCIDRs; correct the address, or add its range there", addr)
		}
	}
}

func contains(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })
}
