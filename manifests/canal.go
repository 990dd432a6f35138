package manifests

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

var canalProvider = provider{
	release: Release{Name: "canal", Namespace: systemNamespace, PodLabel: "k8s-app=canal"},
	fill:    fillCanal,
	needs:   always(needs{manifests: []string{"canal"}}),
	profile: "canal",
}

const vxlanHeader = 50

type flannelNetwork struct {
	Network string
	Backend struct{ Type string }
}

func fillCanal(a *Addon, n Node) error {
	settings := n.Config.CNI.Canal
	var network flannelNetwork
	network.Network, _ = podRanges(n.Config)
	network.Backend.Type = cmp.Or(settings.Backend, nodeconfig.VXLAN)
	text, err := json.Marshal(network)
	if err != nil {
		return err
	}
	// Calico's own detection knows nothing of Flannel's header.
	mtu := n.Link.MTU
	if mtu != 0 && network.Backend.Type == nodeconfig.VXLAN {
		mtu -= vxlanHeader
	}
	// Flannel would take the link with the default route.
	link := envFromField("FLANNELD_IFACE", "status.hostIP")
	link.ValueFrom.ConfigMap = removed
	return patchCalico(a, n,
		newConfigMap(inSystem("canal-config"), map[string]string{"net-conf.json": string(text), "veth_mtu": strconv.Itoa(cmp.Or(settings.MTU, mtu))}),
		workload("DaemonSet", inSystem("canal"), podSpec{Containers: []podContainer{{Name: "kube-flannel", Env: append(apiEnv(n.Config), link)}}}))
}
