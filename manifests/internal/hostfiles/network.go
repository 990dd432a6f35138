package hostfiles

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	networkDir = "/run/systemd/network/"
	// wiredName is the image's file that runs DHCP on every wired link. One in /run replaces it.
	wiredName = "90-imgctl-wired.network"
	// gatewayMetric puts static default routes, in their interfaces' order, ahead of DHCP's 1024.
	gatewayMetric = 100
)

// networkd reads names as patterns, and has no way to quote them.
var linkName = regexp.MustCompile(`^\w[\w.-]{0,14}$`)

// section takes keys and values in turn.
func section(name string, pairs ...string) *unit.UnitSection {
	s := &unit.UnitSection{Section: name}
	add(s, pairs...)
	return s
}

func add(s *unit.UnitSection, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		s.Entries = append(s.Entries, &unit.UnitEntry{Name: pair[0], Value: pair[1]})
	}
}

func yesNo(value bool) string {
	if value {
		return "yes"
	}
	return "no"
}

func networkFile(name string, sections ...*unit.UnitSection) File {
	data, _ := io.ReadAll(unit.SerializeSections(sections)) // It reads from memory.
	return File{networkDir + name, public, string(data)}
}

func network(interfaces []nodeconfig.Interface) ([]File, error) {
	if len(interfaces) == 0 {
		return nil, nil
	}
	// The other links are taken down rather than left alone, which drops a lease from the initrd.
	others := networkFile(wiredName,
		section("Match", "Type", "ether", "Kind", "!*"),
		section("Link", "ActivationPolicy", "down", "RequiredForOnline", "no"),
		section("Network", "LinkLocalAddressing", "no", "IPv6AcceptRA", "no"))
	files, err := Links(interfaces)
	return append([]File{others}, files...), err
}

// Links returns the files of these links alone.
func Links(interfaces []nodeconfig.Interface) (files []File, err error) {
	for i, link := range interfaces {
		if err := checkInterface(link, interfaces); err != nil {
			return nil, invalid.Errorf("interfaces[%d]: %w", i, err)
		}
		name := "50-imgctl-" + link.Name
		match := section("Match", "Name", link.Name)
		switch {
		case link.Bond != nil:
			files = append(files, bondFiles(name, link)...)
		case link.VLAN != nil:
			files = append(files, networkFile(name+".netdev", section("NetDev", "Name", link.Name, "Kind", "vlan"), section("VLAN", "Id", strconv.Itoa(link.VLAN.ID))))
		case link.MAC != "":
			match = matchWired(link.MAC)
		}
		files = append(files, networkFile(name+".network", append([]*unit.UnitSection{match}, addressing(link, interfaces, gatewayMetric+i)...)...))
	}
	return files, nil
}

func checkInterface(link nodeconfig.Interface, all []nodeconfig.Interface) error {
	switch {
	case !linkName.MatchString(link.Name):
		return fmt.Errorf("%q cannot name a link: use up to 15 letters, digits, dots, hyphens and underscores", link.Name)
	case link.MAC != "" && parseMAC(link.MAC) == "":
		return fmt.Errorf("%q is not a MAC address: write it as 52:54:00:12:34:56", link.MAC)
	case link.VLAN != nil && !slices.ContainsFunc(all, func(other nodeconfig.Interface) bool { return other.Name == link.VLAN.Parent }):
		return fmt.Errorf("the VLAN's parent %q is not listed: add it to the interfaces", link.VLAN.Parent)
	case slices.ContainsFunc(slices.Concat(link.Gateways, link.Nameservers), func(a netip.Addr) bool { return a.Zone() != "" }):
		return fmt.Errorf("an address of %s has a zone: leave out the %% and what follows", link.Name)
	case link.Bond == nil:
		return nil
	case !slices.Contains(nodeconfig.BondModes, link.Bond.Mode):
		return fmt.Errorf("there is no bond mode %q: use one of %v", link.Bond.Mode, nodeconfig.BondModes)
	}
	for _, member := range link.Bond.Members {
		if parseMAC(member) == "" && !linkName.MatchString(member) {
			return fmt.Errorf("the bond's member %q: write a MAC address or a link's name", member)
		}
	}
	return nil
}

// parseMAC returns an Ethernet address in its usual spelling, or "".
func parseMAC(text string) string {
	if mac, err := net.ParseMAC(text); err == nil && len(mac) == 6 {
		return mac.String()
	}
	return ""
}

// matchWired goes by the permanent address, because bonds and VLANs share the current one with their links.
func matchWired(macOrName string) *unit.UnitSection {
	if mac := parseMAC(macOrName); mac != "" {
		return section("Match", "PermanentMACAddress", mac, "Kind", "!*")
	}
	return section("Match", "Name", macOrName)
}

func bondFiles(name string, link nodeconfig.Interface) (files []File) {
	device := section("NetDev", "Name", link.Name, "Kind", "bond")
	// A DHCP server knows the machine by a member's address, and networkd would make one up.
	if i := slices.IndexFunc(link.Bond.Members, func(member string) bool { return parseMAC(member) != "" }); i >= 0 {
		add(device, "MACAddress", parseMAC(link.Bond.Members[i]))
	}
	for i, member := range link.Bond.Members {
		files = append(files, networkFile(fmt.Sprintf("40-imgctl-%s-%d.network", link.Name, i), matchWired(member), section("Network", "Bond", link.Name)))
	}
	// Without a monitor the kernel never notices that a member has failed.
	return append(files, networkFile(name+".netdev", device, section("Bond", "Mode", link.Bond.Mode, "MIIMonitorSec", "100ms")))
}

func addressing(link nodeconfig.Interface, all []nodeconfig.Interface, metric int) (sections []*unit.UnitSection) {
	if link.MTU > 0 {
		sections = append(sections, section("Link", "MTUBytes", strconv.Itoa(link.MTU)))
	}
	// networkd would drop a VIP whenever it sets the link up again.
	settings := section("Network", "DHCP", yesNo(link.DHCP), "IPv6AcceptRA", yesNo(link.DHCP), "KeepConfiguration", "static")
	sections = append(sections, settings)
	if link.DHCP {
		sections = append(sections, section("DHCPv4", "ClientIdentifier", "mac", "UseMTU", yesNo(link.MTU == 0), "UseDomains", "yes"))
	} else if len(link.Addresses) == 0 {
		add(settings, "LinkLocalAddressing", "no")
	}
	for _, address := range link.Addresses {
		add(settings, "Address", address.String())
	}
	for _, server := range link.Nameservers {
		add(settings, "DNS", server.String())
	}
	for _, other := range all {
		if other.VLAN != nil && other.VLAN.Parent == link.Name {
			add(settings, "VLAN", other.Name)
		}
	}
	for _, gateway := range link.Gateways {
		// Some hosting providers give a /32 and a gateway outside it.
		outside := !slices.ContainsFunc(link.Addresses, func(address netip.Prefix) bool { return address.Contains(gateway) })
		sections = append(sections, section("Route", "Gateway", gateway.String(), "GatewayOnLink", yesNo(outside), "Metric", strconv.Itoa(metric)))
	}
	return sections
}
