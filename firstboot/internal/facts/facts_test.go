package facts

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func prefixes(list string) []netip.Prefix {
	var all []netip.Prefix
	for text := range strings.FieldsSeq(list) {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func link(name, addresses string, metrics ...int) host.Link {
	l := host.Link{Name: name, Addresses: prefixes(addresses)}
	for _, metric := range metrics {
		l.Defaults = append(l.Defaults, host.DefaultRoute{Metric: metric})
	}
	return l
}

func TestChooseAddresses(t *testing.T) {
	const v4 = "10.96.0.0/12"
	inner, outer := link("eno1", "192.0.2.21/24"), link("eno2", "203.0.113.21/24", 100)
	for name, tc := range map[string]struct {
		links                 []host.Link
		nodes, services, want string
	}{
		"no default route":       {[]host.Link{inner, link("eno2", "")}, "", v4, "[192.0.2.21]"},
		"default route":          {[]host.Link{inner, outer}, "", v4, "[203.0.113.21]"},
		"lowest metric":          {[]host.Link{link("eno1", "192.0.2.21/24", 50), outer}, "", v4, "[192.0.2.21]"},
		"range beats route":      {[]host.Link{inner, outer}, "192.0.2.0/24", v4, "[192.0.2.21]"},
		"services set the order": {[]host.Link{link("eno1", "192.0.2.21/24 2001:db8::21/64")}, "192.0.2.0/24", "fd00::/108 " + v4, "[2001:db8::21 192.0.2.21]"},
		"equal metrics":          {[]host.Link{link("eno1", "192.0.2.21/24", 100), outer}, "", v4, "could be 192.0.2.21 on eno1 or 203.0.113.21 on eno2"},
		"two in range":           {[]host.Link{link("eno1", "192.0.2.21/24 192.0.2.10/32")}, "192.0.2.0/24", v4, "set network.nodeCIDRs"},
		"none in range":          {[]host.Link{outer}, "192.0.2.0/24", v4, "no link has one (eno2 has [203.0.113.21/24])"},
		"no links":               {nil, "", v4, "no link has a carrier"},
		"overlap":                {[]host.Link{link("eno1", "10.0.4.5/8")}, "", v4, "10.0.0.0/8 on eno1, overlaps"},
	} {
		addrs, err := ChooseAddresses(tc.links, nodeconfig.Config{Network: nodeconfig.Network{NodeCIDRs: prefixes(tc.nodes), ServiceCIDRs: prefixes(tc.services)}}, nil)
		got := fmt.Sprint(addrs)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tc.want) || (err == nil) != strings.HasPrefix(tc.want, "[") {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestUnusableHostnames(t *testing.T) {
	for _, hostname := range []string{"", "localhost", "LOCALHOST.localdomain", "(none)", "my_box", "-a", strings.Repeat("a", 64)} {
		for _, fqdn := range []bool{false, true} {
			if name, ok := NameFromHostname(hostname, fqdn); ok {
				t.Errorf("%q gave the name %q", hostname, name)
			}
		}
	}
}

func TestTheVIPIsNeverChosen(t *testing.T) {
	config := nodeconfig.Config{Network: nodeconfig.Network{NodeCIDRs: prefixes("192.0.2.0/24"), ServiceCIDRs: prefixes("10.96.0.0/12")}}
	config.ControlPlane.VIP = netip.MustParseAddr("192.0.2.10")
	links := []host.Link{link("eno1", "192.0.2.10/32 192.0.2.21/24"), link("eno2", "203.0.113.21/24", 100)}
	if addrs, err := ChooseAddresses(links, config, nil); fmt.Sprint(addrs) != "[192.0.2.21]" {
		t.Errorf("got %v, %v", addrs, err)
	}
}

func TestAStaticAddressBeatsAnAdvertisedOne(t *testing.T) {
	config := nodeconfig.Config{
		Network:    nodeconfig.Network{ServiceCIDRs: prefixes("fd00::/108")},
		Interfaces: []nodeconfig.Interface{{Name: "eno1", Addresses: prefixes("2001:db8::21/64")}},
	}
	if addrs, err := ChooseAddresses([]host.Link{link("eno1", "2001:db8::5054:ff:fe00:21/64 2001:db8::21/64")}, config, nil); fmt.Sprint(addrs) != "[2001:db8::21]" {
		t.Errorf("got %v, %v", addrs, err)
	}
}
