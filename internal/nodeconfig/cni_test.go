package nodeconfig

import (
	"net/netip"
	"testing"
)

func TestCalicosEncapsulationFitsTheIPFamilies(t *testing.T) {
	ipv4, ipv6 := netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("fd00::/56")
	for _, c := range []struct {
		encapsulation string
		ranges        []netip.Prefix
		faults        int
	}{
		{"", []netip.Prefix{ipv6, ipv4}, 0}, {"", []netip.Prefix{ipv6}, 1}, {None, []netip.Prefix{ipv6}, 0},
		{IPIP, []netip.Prefix{ipv4}, 0}, {IPIP, []netip.Prefix{ipv4, ipv6}, 1},
	} {
		var f faults
		cni := CNI{Provider: ProviderCalico}
		cni.Calico.Encapsulation = c.encapsulation
		if f.cni(cni, Network{PodCIDRs: c.ranges}); len(f) != c.faults {
			t.Errorf("%+v: got %v", c, f)
		}
	}
}
