package manifests

import (
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Supported says why an image cannot make the cluster that a config asks for, if it cannot.
func Supported(config nodeconfig.Config, image imagemeta.Image) error {
	if config.KubeProxy.Mode != "" && image.Containers["kube-proxy"].Tag == "" {
		return invalidf("the image of profile %s holds no kube-proxy; set kubeProxy.mode: none and cni.kubeProxyReplacement: true", image.Profile)
	}
	return renderable(config, image)
}

func renderable(config nodeconfig.Config, image imagemeta.Image) error {
	switch {
	case config.CNI.Provider != nodeconfig.ProviderCilium:
		return invalidf("cni.provider %q is not supported by this release; use cilium", config.CNI.Provider)
	case !config.CNI.KubeProxyReplacement && config.KubeProxy.Mode == "":
		return invalidf("there is no kube-proxy, so Services need cni.kubeProxyReplacement: true")
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd", "coredns", "cilium", "cilium-operator"} {
		if image.Containers[name].Tag == "" {
			return invalidf("the image of profile %s holds no %s container; build one from a profile that extends cilium-kpr", image.Profile, name)
		}
	}
	return nil
}
