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

// readCommon fills in the defaults, so that a node never needs any of its own.
func (l loader) readCommon(f *file, defaults profiles.Defaults) {
	l.common = nodeconfig.Config{
		APIVersion: nodeconfig.APIVersion,
		Kind:       nodeconfig.Kind,
		Cluster:    f.Name,
		ControlPlane: nodeconfig.ControlPlaneSettings{
			Peers:           hosts(f.ControlPlane.Peers),
			Discovery:       nodeconfig.Discovery{DNS: host(f.ControlPlane.Discovery.DNS), Count: f.ControlPlane.Discovery.Count},
			ManualBootstrap: f.ControlPlane.Bootstrap == "manual",
			Endpoint:        strings.ToLower(f.ControlPlane.Endpoint),
			NodeAccess:      cmp.Or(f.ControlPlane.NodeAccess, nodeconfig.AccessLocal),
			ExtraSANs:       hosts(f.ControlPlane.ExtraSANs),
		},
		Network: nodeconfig.Network{
			PodCIDRs:          rangesOr(f.Network.PodCIDRs, defaultPodCIDR),
			ServiceCIDRs:      rangesOr(f.Network.ServiceCIDRs, defaultServiceCIDR),
			DNSDomain:         host(cmp.Or(f.Network.DNSDomain, defaultDNSDomain)),
			PodsReachMetadata: f.Network.PodsReachMetadata,
		},
		NodeName:   nodeconfig.NameFromHostname,
		CNI:        l.cni(f.CNI, defaults.CNI),
		TrustedCAs: l.trustedCAs(f.TrustedCAs),
		SSHKeys:    l.sshKeys(f.SSHKeys),
		Components: l.staticPods(f.Components),
		Snapshots:  l.snapshots(f.Components.Etcd.Snapshots),
	}
	l.common.KubeProxy = l.kubeProxy(f.KubeProxy, l.common.CNI)
	l.checkWord("controlPlane.bootstrap", f.ControlPlane.Bootstrap, "auto", "manual")
	// Restating a default must not change a config's revision.
	if sizes := nodeconfig.MaskSizes(f.Network.PodMaskSize).OrDefault(); sizes != (nodeconfig.MaskSizes{}).OrDefault() {
		l.common.Network.PodMaskSize = sizes
	}
	l.readVIP(f.ControlPlane.VIP)
	l.common.BGP = l.bgp(f.BGP)
	l.common.LoadBalancer = l.loadBalancer(f.LoadBalancer)
	l.common.Addons = l.addons(f.Addons)
}

func (l loader) address(field, text string) netip.Addr {
	addr, err := netip.ParseAddr(text)
	if err != nil {
		l.doc.Rejectf(field, "must be one IP address, with no mask or port, such as 192.0.2.1")
	}
	return addr
}

func valueOr[T any](set *T, fallback T) T {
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

// hosts keeps an empty list apart from none, since it overrides an inherited one.
func hosts(names []string) []string {
	out := names[:0:0]
	for _, name := range names {
		out = append(out, host(name))
	}
	return out
}
