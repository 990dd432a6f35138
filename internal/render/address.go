package render

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// byFamily puts a node's addresses in the order of the cluster's IP families, and refuses those
// that the node itself would not pick.
func byFamily(addresses []netip.Addr, config nodeconfig.Config) ([]netip.Addr, error) {
	network := config.Network
	for _, addr := range addresses {
		holds := func(p netip.Prefix) bool { return p.Contains(addr) }
		sameFamily := func(p netip.Prefix) bool { return p.Addr().Is4() == addr.Is4() }
		switch {
		case !addr.IsGlobalUnicast() || addr.Zone() != "" || addr.Is4In6():
			return nil, invalid.Errorf("%s cannot be a node's address; give the one that other machines reach it at", addr)
		case addr == config.ControlPlane.VIP:
			return nil, invalid.Errorf("%s is controlPlane.vip.address; give the node's own address", addr)
		case !slices.ContainsFunc(network.ServiceCIDRs, sameFamily):
			return nil, invalid.Errorf("the cluster does not use the IP family of %s; leave it out, or add that family to network.podCIDRs and network.serviceCIDRs", addr)
		case slices.ContainsFunc(network.PodCIDRs, holds) || slices.ContainsFunc(network.ServiceCIDRs, holds):
			return nil, invalid.Errorf("%s lies in the cluster's pod or service range; give another address, or choose other ranges", addr)
		case slices.ContainsFunc(network.NodeCIDRs, sameFamily) && !slices.ContainsFunc(network.NodeCIDRs, holds):
			return nil, invalid.Errorf("%s is outside network.nodeCIDRs, so the node would not pick it; give an address in %v", addr, network.NodeCIDRs)
		}
	}
	var ordered []netip.Addr
	for _, services := range network.ServiceCIDRs {
		family := "IPv6"
		if services.Addr().Is4() {
			family = "IPv4"
		}
		own := slices.DeleteFunc(slices.Clone(addresses), func(a netip.Addr) bool { return a.Is4() != services.Addr().Is4() })
		if len(own) != 1 {
			return nil, invalid.Errorf("the node needs one %s address and has %d; give one for each of the cluster's IP families with --address", family, len(own))
		}
		ordered = append(ordered, own[0])
	}
	return ordered, nil
}

// unknownLink stands where only the machine knows its link's name.
const unknownLink = "LINK"

func linkOf(addr netip.Addr, r Request) manifests.Link {
	link := r.Link
	for _, written := range r.Config.Interfaces {
		if slices.ContainsFunc(written.Addresses, func(p netip.Prefix) bool { return p.Addr() == addr }) {
			link = manifests.Link{Name: cmp.Or(link.Name, written.Name), MTU: cmp.Or(link.MTU, written.MTU)}
		}
	}
	return manifests.Link{Name: cmp.Or(link.Name, unknownLink), MTU: cmp.Or(link.MTU, 1500)}
}

// StaticAddresses returns those of a listed node's addresses that it could pick for the cluster.
func StaticAddresses(config nodeconfig.Config) []netip.Addr {
	var found []netip.Addr
	for _, services := range config.Network.ServiceCIDRs {
		found = append(found, config.AddressCandidates(services.Addr().Is4())...)
	}
	return found
}
