package cluster

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/profiles"
)

const (
	defaultPodCIDR     = "10.244.0.0/16"
	defaultServiceCIDR = "10.96.0.0/12"
	defaultDNSDomain   = "cluster.local"
)

// resolve fills in the defaults, so that a node never needs any of its own.
func (f *file) resolve(defaults profiles.Defaults) nodeconfig.Config {
	return nodeconfig.Config{
		APIVersion: nodeconfig.APIVersion,
		Kind:       nodeconfig.Kind,
		Cluster:    f.Name,
		Role:       nodeconfig.ControlPlane,
		ControlPlane: nodeconfig.ControlPlaneSettings{
			Peers:       hosts(f.ControlPlane.Peers),
			Endpoint:    strings.ToLower(f.ControlPlane.Endpoint),
			NodeAccess:  cmp.Or(f.ControlPlane.NodeAccess, nodeconfig.AccessLocal),
			Schedulable: valueOr(f.ControlPlane.Schedulable, len(f.ControlPlane.Peers) <= 1),
			ExtraSANs:   hosts(f.ControlPlane.ExtraSANs),
		},
		Network: nodeconfig.Network{
			NodeCIDRs:    f.Network.NodeCIDRs,
			PodCIDRs:     rangesOr(f.Network.PodCIDRs, defaultPodCIDR),
			ServiceCIDRs: rangesOr(f.Network.ServiceCIDRs, defaultServiceCIDR),
			DNSDomain:    host(cmp.Or(f.Network.DNSDomain, defaultDNSDomain)),
		},
		NodeName: cmp.Or(f.NodeName, nodeconfig.NameFromHostname),
		CNI: nodeconfig.CNI{
			Provider:             cmp.Or(f.CNI.Provider, defaults.CNI.Provider),
			KubeProxyReplacement: valueOr(f.CNI.KubeProxyReplacement, defaults.CNI.KubeProxyReplacement),
		},
		Time: nodeconfig.Time{
			Servers:     hosts(f.Time.Servers),
			WaitForSync: valueOr(f.Time.WaitForSync, len(f.Time.Servers) > 0),
		},
	}
}

func valueOr(set *bool, fallback bool) bool {
	if set == nil {
		return fallback
	}
	return *set
}

func rangesOr(set []netip.Prefix, fallback string) []netip.Prefix {
	if len(set) == 0 {
		return []netip.Prefix{netip.MustParsePrefix(fallback)}
	}
	return set
}

// host gives an address or DNS name the one spelling that certificates and peer lists compare by.
func host(name string) string {
	if addr, err := netip.ParseAddr(name); err == nil {
		return addr.String()
	}
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

func hosts(names []string) []string {
	var out []string
	for _, name := range names {
		out = append(out, host(name))
	}
	return out
}
