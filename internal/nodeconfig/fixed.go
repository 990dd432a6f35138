package nodeconfig

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"
)

// Fixed returns the settings that cannot differ within a cluster, by their field in the cluster
// file. Defaults are spelled out, and a setting that has no effect is left out.
func (c Config) Fixed() map[string]string {
	fixed := map[string]string{
		"network.podCIDRs":        rangeList(c.Network.PodCIDRs),
		"network.serviceCIDRs":    rangeList(c.Network.ServiceCIDRs),
		"network.dnsDomain":       c.Network.DNSDomain,
		"controlPlane.nodeAccess": c.ControlPlane.NodeAccess,
		"cni.provider":            c.CNI.Provider,
		"kubeProxy.mode":          cmp.Or(c.KubeProxy.Mode, NoKubeProxy),
	}
	for _, pods := range c.Network.PodCIDRs {
		if sizes := c.Network.PodMaskSize.OrDefault(); pods.Addr().Is4() {
			fixed["network.podMaskSize.ipv4"] = strconv.Itoa(sizes.IPv4)
		} else {
			fixed["network.podMaskSize.ipv6"] = strconv.Itoa(sizes.IPv6)
		}
	}
	// Whatever nodes dial is in every kubeconfig.
	switch c.ControlPlane.NodeAccess {
	case AccessEndpoint:
		fixed["controlPlane.endpoint"] = c.ControlPlane.Endpoint
	case AccessDirect:
		fixed["controlPlane.peers"] = strings.Join(c.ControlPlane.Peers, ",")
	}
	return fixed
}

func rangeList(ranges []netip.Prefix) string {
	texts := make([]string, len(ranges))
	for i, prefix := range ranges {
		texts[i] = prefix.String()
	}
	return strings.Join(texts, ",")
}
