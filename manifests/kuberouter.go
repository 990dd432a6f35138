package manifests

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const kubeRouter = "kube-router"

var kubeRouterProvider = provider{
	release: Release{Name: kubeRouter, Namespace: systemNamespace, PodLabel: "k8s-app=kube-router"},
	fill:    fillKubeRouter,
	needs:   always(needs{containers: []string{kubeRouter}, manifests: []string{kubeRouter}}),
	profile: kubeRouter,
}

func fillKubeRouter(a *Addon, n Node) error {
	router := bakedContainer(n, kubeRouter, kubeRouter)
	router.Env, router.Liveness = apiEnv(n.Config), patientProbe
	for _, flag := range kubeRouterFlags(n.Config).args(escapeForPod) {
		router.Args = append(router.Args, "--"+flag.Name+"="+flag.Value)
	}
	// Upstream's list lacks portmap, without which a hostPort does nothing.
	plugins, err := json.Marshal(pluginList{Name: kubeRouter, Version: "0.3.1", Plugins: []cniPlugin{
		{Type: "bridge", Bridge: "kube-bridge", IsDefaultGateway: true, Hairpin: true, IPAM: map[string]string{"type": "host-local"}}, portMapper,
	}})
	if err != nil {
		return err
	}
	return a.patchUpstream(kubeRouter,
		// Upstream's kubeconfig has blanks to fill in. Without the flag that names it, the pod's own account and apiEnv apply.
		newConfigMap(inSystem("kube-router-cfg"), map[string]string{"kubeconfig": "", "cni-conf.json": string(plugins)}),
		workload("DaemonSet", inSystem(kubeRouter), podSpec{
			InitContainers: []podContainer{bakedContainer(n, "install-cni", kubeRouter)},
			Containers:     []podContainer{router},
		}))
}

func kubeRouterFlags(config nodeconfig.Config) flags {
	on := func(value bool) []string { return []string{strconv.FormatBool(value)} }
	ipv4, ipv6 := podRanges(config)
	overlay := cmp.Or(config.CNI.KubeRouter.Overlay, nodeconfig.Subnet)
	all := flags{
		"run-router":               on(true),
		"run-firewall":             on(!config.CNI.NoNetworkPolicy),
		"run-service-proxy":        on(config.CNI.KubeProxyReplacement),
		"hairpin-mode":             on(config.CNI.KubeProxyReplacement),
		"bgp-graceful-restart":     on(true),
		"enable-ipv4":              on(ipv4 != ""),
		"enable-ipv6":              on(ipv6 != ""),
		"enable-overlay":           on(overlay != nodeconfig.None),
		"service-cluster-ip-range": {commaList(config.Network.ServiceCIDRs)},
	}
	if overlay != nodeconfig.None {
		all["overlay-type"] = []string{overlay}
	}
	if prefersIPv6(config) {
		all["router-id"] = []string{"generate"}
	}
	// It serves no load balancer's address that lies outside these.
	for _, pool := range config.LoadBalancer.Addresses {
		all["loadbalancer-ip-range"] = append(all["loadbalancer-ip-range"], commaList(pool.Prefixes()))
	}
	return all
}
