package nodeconfig

import (
	"net/netip"
	"slices"
)

// AddressCandidates chooses among static addresses as a node does: by nodeCIDRs or, without any of the family, by the default route.
func (c Config) AddressCandidates(ipv4 bool) (found []netip.Addr) {
	inFamily := func(addr netip.Addr) bool { return addr.IsValid() && addr.Is4() == ipv4 }
	ranges := slices.DeleteFunc(slices.Clone(c.Network.NodeCIDRs), func(p netip.Prefix) bool { return !inFamily(p.Addr()) })
	links := c.Interfaces
	if len(ranges) == 0 {
		routed := slices.IndexFunc(links, func(link Interface) bool { return slices.ContainsFunc(link.Gateways, inFamily) })
		if routed >= 0 {
			links = links[routed : routed+1]
		} else if slices.ContainsFunc(links, func(link Interface) bool { return link.DHCP }) {
			return nil
		}
	}
	for _, link := range links {
		for _, prefix := range link.Addresses {
			if addr := prefix.Addr(); inFamily(addr) && (len(ranges) == 0 || slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) })) && !slices.Contains(found, addr) {
				found = append(found, addr)
			}
		}
	}
	return found
}
