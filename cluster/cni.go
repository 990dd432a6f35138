package cluster

import (
	"cmp"

	"github.com/imgctl/imgctl/cluster/internal/programs"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

func (l loader) cni(written cni, defaults profiles.CNI) nodeconfig.CNI {
	provider := cmp.Or(written.Provider, defaults.Provider)
	isFlannel := provider == nodeconfig.ProviderFlannel
	if isFlannel || provider == nodeconfig.ProviderCilium {
		l.checkBaked("cni.provider", provider, "use "+defaults.Provider)
		if policy := written.NetworkPolicy; policy != nil && *policy == isFlannel {
			l.doc.Faultf("cni.networkPolicy", "%t with %s is %s; remove it", *policy, provider, yamlfile.Unsupported)
		}
	}
	return nodeconfig.CNI{Provider: provider, KubeProxyReplacement: valueOr(written.KubeProxyReplacement, defaults.KubeProxyReplacement && !isFlannel)}
}

func (l loader) kubeProxy(written kubeProxy, network nodeconfig.CNI) nodeconfig.KubeProxy {
	mode := written.Mode
	if mode == "" && !network.KubeProxyReplacement {
		mode = nodeconfig.ModeNFTables
	}
	if mode == "" || mode == nodeconfig.NoKubeProxy {
		if len(written.Config) > 0 {
			l.doc.Faultf("kubeProxy.config", "there is no kube-proxy to take it; remove it")
		}
		return nodeconfig.KubeProxy{}
	}
	proxy := nodeconfig.KubeProxy{Mode: mode}
	if !network.KubeProxyReplacement && l.bakes(network.Provider) {
		l.checkBaked("cni.kubeProxyReplacement", programs.KubeProxy, "set it to true")
	}
	if mode == nodeconfig.ModeIPVS {
		l.doc.Warnf("kubeProxy.mode", "Kubernetes has deprecated ipvs and may remove it; use %s", nodeconfig.ModeNFTables)
	}
	if len(written.Config) > 0 && l.catalog() != nil {
		checker := programs.Checker{Doc: l.doc, Field: "kubeProxy", Name: programs.KubeProxy, Accepts: l.catalog().Programs[programs.KubeProxy]}
		proxy.Config = checker.KubeProxyConfig(written.Config)
	}
	return proxy
}

// bakes is true without a profile too, which is a fault of its own.
func (l loader) bakes(name string) bool { return l.Profile == nil || l.Profile.Bakes(name) }

func (l loader) checkBaked(field, name, cure string) {
	if !l.bakes(name) {
		l.doc.Faultf(field, "the image of profile %s holds no %s; %s, or choose a profile that has it (see `imgctl profiles`)", l.Profile.Name, name, cure)
	}
}
