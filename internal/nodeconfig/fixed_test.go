package nodeconfig

import (
	"maps"
	"net/netip"
	"testing"
)

func TestFixedChangesOnlyWithWhatNodesMustShare(t *testing.T) {
	parsed := func(changes ...func(*Config)) map[string]string {
		config, err := Parse([]byte(sample))
		if err != nil {
			t.Fatal(err)
		}
		for _, change := range changes {
			change(&config)
		}
		return config.Fixed()
	}
	access := func(kind string) func(*Config) { return func(c *Config) { c.ControlPlane.NodeAccess = kind } }
	otherEndpoint := func(c *Config) { c.ControlPlane.Endpoint = "b:443" }
	otherPeer := func(c *Config) { c.ControlPlane.Peers = []string{"b"} }
	if got := parsed(otherEndpoint, otherPeer, func(c *Config) {
		c.Role, c.Network.NodeCIDRs, c.Network.PodMaskSize = Worker, nil, MaskSizes{IPv4: 24, IPv6: 80}
	}); !maps.Equal(got, parsed()) {
		t.Errorf("got %v, want %v", got, parsed())
	}
	ranges := []netip.Prefix{netip.MustParsePrefix("172.20.0.0/16")}
	for field, changes := range map[string][2]func(*Config){
		"network.podCIDRs":         {access(AccessLocal), func(c *Config) { c.Network.PodCIDRs = ranges }},
		"network.serviceCIDRs":     {access(AccessLocal), func(c *Config) { c.Network.ServiceCIDRs = ranges }},
		"network.podMaskSize.ipv4": {access(AccessLocal), func(c *Config) { c.Network.PodMaskSize.IPv4 = 25 }},
		"network.dnsDomain":        {access(AccessLocal), func(c *Config) { c.Network.DNSDomain = "b" }},
		"cni.provider":             {access(AccessLocal), func(c *Config) { c.CNI.Provider = ProviderFlannel }},
		"kubeProxy.mode":           {access(AccessLocal), func(c *Config) { c.KubeProxy.Mode = ModeNFTables }},
		"controlPlane.nodeAccess":  {access(AccessLocal), access(AccessDirect)},
		"controlPlane.endpoint":    {access(AccessEndpoint), otherEndpoint},
		"controlPlane.peers":       {access(AccessDirect), otherPeer},
	} {
		if before, after := parsed(changes[0])[field], parsed(changes[:]...)[field]; before == after {
			t.Errorf("%s stayed %q", field, before)
		}
	}
}
