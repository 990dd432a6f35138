package nodeconfig

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
)

// The kernel takes more, but these names also go into file names and networkd's patterns.
var linkName = regexp.MustCompile(`^[A-Za-z][-._A-Za-z0-9]{0,14}$`)

// BondModes are the kernel's.
var BondModes = []string{"802.3ad", "active-backup", "balance-rr", "balance-xor", "balance-tlb", "balance-alb", "broadcast"}

// NotMAC is the problem of a value that IsMAC refuses.
const NotMAC = "must be one link's MAC address, such as 52:54:00:12:34:56"

// claims records which field first named a link, an address or a VLAN.
type claims map[string]string

func (f *faults) claim(taken claims, field, what string) {
	if first, ok := taken[what]; ok {
		f.add(field, "%s is already used by %s; each may be used once", what, first)
		return
	}
	taken[what] = field
}

func (f *faults) interfaces(c Config) {
	taken := claims{}
	for i, link := range c.Interfaces {
		field := fmt.Sprintf("interfaces[%d]", i)
		if linkName.MatchString(link.Name) && link.Name != "lo" {
			f.claim(taken, field+".name", link.Name)
		} else {
			f.add(field+".name", "must be a link's name other than lo: a letter, then up to 14 letters, digits, dots, - or _, such as eno1")
		}
		switch {
		case link.Bond != nil && link.VLAN != nil, link.MAC != "" && (link.Bond != nil || link.VLAN != nil):
			f.add(field, "has more than one of mac, bond and vlan; give each link an entry of its own")
		case link.Bond != nil:
			f.bond(taken, field+".bond", *link.Bond)
		case link.VLAN != nil:
			f.vlan(taken, field+".vlan", link, c.Interfaces)
		case IsMAC(link.MAC):
			f.claim(taken, field+".mac", link.MAC)
		case link.MAC != "":
			f.add(field+".mac", NotMAC)
		}
		f.mtu(field+".mtu", link.MTU)
		f.addresses(taken, field, link, c)
		f.gateways(field, link)
		for j, server := range link.Nameservers {
			f.host(fmt.Sprintf("%s.nameservers[%d]", field, j), addrText(server))
		}
	}
}

func (f *faults) bond(taken claims, field string, bond Bond) {
	f.choice(field+".mode", bond.Mode, BondModes)
	if len(bond.Members) == 0 {
		f.add(field+".members", "missing; list the wired links by MAC address or name")
	}
	for i, member := range bond.Members {
		if field := fmt.Sprintf("%s.members[%d]", field, i); IsMAC(member) || linkName.MatchString(member) {
			f.claim(taken, field, member)
		} else {
			f.add(field, "%s, or its name", NotMAC)
		}
	}
}

func (f *faults) vlan(taken claims, field string, link Interface, all []Interface) {
	if link.VLAN.ID < 1 || link.VLAN.ID > 4094 {
		f.add(field+".id", "must be from 1 to 4094")
	}
	i := slices.IndexFunc(all, func(other Interface) bool { return other.Name == link.VLAN.Parent && other.VLAN == nil })
	if i < 0 || !linkName.MatchString(link.VLAN.Parent) {
		f.add(field+".parent", "must be the name of a wired link or bond among these interfaces; add an entry for it")
		return
	}
	f.claim(taken, field+".id", fmt.Sprintf("VLAN %d on %s", link.VLAN.ID, link.VLAN.Parent))
	if parentMTU := cmp.Or(all[i].MTU, 1500); link.MTU > parentMTU {
		f.add(field+".parent", "has an MTU of %d, less than the VLAN's; set mtu on the parent too", parentMTU)
	}
}

func (f *faults) addresses(taken claims, link string, settings Interface, c Config) {
	for i, prefix := range settings.Addresses {
		field, addr := fmt.Sprintf("%s.addresses[%d]", link, i), prefix.Addr()
		// A range of one or two addresses reserves none.
		reserves := addr.BitLen()-prefix.Bits() > 1
		clash := slices.IndexFunc(slices.Concat(c.Network.PodCIDRs, c.Network.ServiceCIDRs), prefix.Overlaps)
		switch {
		case !addr.IsGlobalUnicast() || addr.Is4In6() || prefix.Bits() == 0:
			f.add(field, "must be a machine's address with its mask, such as 192.0.2.21/24")
		case reserves && (addr == prefix.Masked().Addr() || addr.Is4() && !prefix.Contains(addr.Next())):
			f.add(field, "%s is its range's network or broadcast address; write the machine's own", prefix)
		case addr == c.ControlPlane.VIP:
			f.add(field, "%s is controlPlane.vip.address; give the machine an address of its own", addr)
		case clash >= 0:
			f.add(field, "%s overlaps a range that the cluster uses itself; move network.podCIDRs or network.serviceCIDRs", prefix)
		default:
			f.claim(taken, field, addr.String())
		}
	}
}

func (f *faults) gateways(link string, settings Interface) {
	for i, gateway := range settings.Gateways {
		field := fmt.Sprintf("%s.gateway[%d]", link, i)
		if !f.host(field, addrText(gateway)) {
			continue
		}
		// Hosters hand out single addresses, whose gateway lies outside them.
		reaches := func(p netip.Prefix) bool {
			return !p.IsValid() || p.Contains(gateway) || p.Addr().Is4() == gateway.Is4() && (p.IsSingleIP() || gateway.IsLinkLocalUnicast())
		}
		switch {
		case slices.ContainsFunc(settings.Gateways[:i], func(other netip.Addr) bool { return other.Is4() == gateway.Is4() }):
			f.add(field, "is a second gateway of its IP family; keep one")
		case slices.ContainsFunc(settings.Addresses, func(p netip.Prefix) bool { return p.Addr() == gateway }):
			f.add(field, "%s is the link's own address; name the router", gateway)
		case !settings.DHCP && !slices.ContainsFunc(settings.Addresses, reaches):
			f.add(field, "%s lies in none of the link's ranges; correct it, or the mask in addresses", gateway)
		}
	}
}

func addrText(addr netip.Addr) string {
	text, _ := addr.MarshalText() // It never fails, and is empty for no address.
	return string(text)
}
