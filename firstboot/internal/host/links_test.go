package host

import (
	"testing"

	"github.com/vishvananda/netlink"
)

func TestPodNetworkHidesNoLinkOfTheMachine(t *testing.T) {
	for want, links := range map[bool]map[string]string{
		true: {
			"cilium_host": "veth", "cilium_wg0": "wireguard", "lxc_health": "veth", "veth1a2b3c4d": "veth",
			"flannel.1": "vxlan", "flannel-v6.1": "vxlan", "cni0": "bridge", "kube-ipvs0": "dummy",
		},
		false: {"eth0": "veth", "ens3": "device", "veth0": "device", "flannel.10": "vlan", "br0": "bridge", "vxlan0": "vxlan"},
	} {
		for name, kind := range links {
			if got := ofPodNetwork(&netlink.GenericLink{LinkAttrs: netlink.LinkAttrs{Name: name}, LinkType: kind}); got != want {
				t.Errorf("the %s %s: got %t", kind, name, got)
			}
		}
	}
}
