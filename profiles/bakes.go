package profiles

import (
	"slices"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// KubeProxy names the part that is kube-proxy. A pod network's part has its provider's name.
const KubeProxy = "kube-proxy"

// Bakes reports whether the profile's image holds an optional part: cilium, flannel or kube-proxy.
func (p *Profile) Bakes(name string) bool { return slices.Contains(p.Defaults.CNI.parts(), name) }

// parts lists what a cluster with these settings runs.
func (c CNI) parts() []string {
	if c.Provider == nodeconfig.ProviderCilium && c.KubeProxyReplacement {
		return []string{c.Provider}
	}
	return []string{c.Provider, KubeProxy}
}
