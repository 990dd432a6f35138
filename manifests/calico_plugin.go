package manifests

import (
	"encoding/json"
	"strconv"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// calicoPlugins takes the place of upstream's CNI config, which gives pods no IPv6 address. Calico's
// installer fills in the words between underscores.
func calicoPlugins(config nodeconfig.Config) (string, error) {
	ipv4, ipv6 := podRanges(config)
	data, err := json.MarshalIndent(pluginList{Name: "k8s-pod-network", Version: "0.3.1", Plugins: []cniPlugin{
		{
			Type: "calico", Datastore: "kubernetes", Node: "__KUBERNETES_NODE_NAME__", LogFile: "/var/log/calico/cni/cni.log", MTU: config.CNI.Calico.MTU,
			IPAM:       map[string]string{"type": "calico-ipam", "assign_ipv4": strconv.FormatBool(ipv4 != ""), "assign_ipv6": strconv.FormatBool(ipv6 != "")},
			Policy:     map[string]string{"type": "k8s"},
			Kubernetes: map[string]string{"kubeconfig": "__KUBECONFIG_FILEPATH__"},
		},
		portMapper,
	}}, "", "  ")
	return string(data), err
}
