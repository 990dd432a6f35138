package manifests

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

var ciliumProvider = provider{
	release: Release{Name: "cilium", Namespace: systemNamespace, ValuesPath: CiliumValuesPath, PodLabel: "app.kubernetes.io/part-of=cilium"},
	fill:    fillCilium,
	needs:   always(containers("cilium", "cilium-operator")),
	profile: "cilium-kpr",
}

// ciliumDefinitions are those that an agent waits for, in the operator's order. That makes one a second.
var ciliumDefinitions = []string{
	"v2/ciliumidentities", "v2alpha1/ciliumpodippools", "v2/ciliumendpoints", "v2/ciliumnodes", "v2/ciliumnetworkpolicies",
	"v2/ciliumclusterwidenetworkpolicies", "v2/ciliumcidrgroups", "v2/ciliumloadbalancerippools", "v2alpha1/ciliuml2announcementpolicies",
}

func fillCilium(a *Addon, n Node) error {
	own, err := json.Marshal(n.Config.CNI.Cilium.Values)
	if err != nil {
		return err
	}
	mentioned := func(word string) bool { return strings.Contains(strings.ToLower(string(own)), word) }
	// Values, flags and extraConfig can each keep the operator from making a CRD, and so from updating ours.
	if !mentioned("crd") {
		for _, name := range ciliumDefinitions {
			a.Definitions = append(a.Definitions, "/usr/share/imgctl/crds/cilium/"+name+".yaml")
		}
	}
	values := ciliumValues(n)
	// A user's own place for the cgroups would need the chart's init container.
	if !mentioned("cgroup") {
		values.Cgroup = ciliumMount{AutoMount: feature{false}, HostRoot: "/sys/fs/cgroup"}
	}
	return a.useChart("cilium", values, n.Config.CNI.Cilium.Values)
}

func ciliumValues(n Node) ciliumChart {
	config, settings := n.Config, n.Config.CNI.Cilium
	baked := func(name string) chartImage {
		return chartImage{Override: n.Image.Containers[name].Reference(), PullPolicy: "IfNotPresent"}
	}
	ipv4, ipv6 := podRanges(config)
	values := ciliumChart{
		Image:                baked("cilium"),
		Operator:             ciliumOperatorValues(config),
		KubeProxyReplacement: config.CNI.KubeProxyReplacement,
		// Cilium's own pool is 10.0.0.0/8, which covers many a node network.
		IPAM: mode{"kubernetes"},
		IPv4: feature{ipv4 != ""},
		IPv6: feature{ipv6 != ""},
		// Left to itself, Cilium tunnels over IPv4 wherever that is enabled.
		UnderlayProtocol: "ipv4",
		Devices:          settings.Devices,
		MTU:              settings.MTU,
		// The source node reads ciliumLabels. A later source wins.
		Daemon: ciliumDaemon{ConfigSources: "config-map:cilium-config,node,cilium-node-config"},
		Hubble: ciliumHubble{Enabled: settings.Hubble},
	}
	values.Operator.Image = baked("cilium-operator")
	// Images built from source hold no Envoy.
	if _, ok := n.Image.Containers["cilium-envoy"]; ok {
		values.L7Proxy, values.Envoy = true, ciliumEnvoy{Enabled: true, Image: baked("cilium-envoy")}
	}
	// The same switch gives Envoy's pod the BPF maps.
	values.BPF.AutoMount.Enabled = values.Envoy.Enabled
	values.K8sServiceHost, values.K8sServicePort = apiHostPort(config)
	if prefersIPv6(config) {
		values.UnderlayProtocol = "ipv6"
	}
	if settings.Hubble {
		// Helm makes these once, and nothing renews them.
		values.Hubble.TLS.Auto.Days = longLivedDays
	}
	if config.CNI.NoNetworkPolicy {
		values.PolicyEnforcementMode = "never"
	}
	if settings.Routing == nodeconfig.Native {
		// Nodes on one link route to each other. Between links, that is the routers' work.
		values.ciliumNative = ciliumNative{RoutingMode: nodeconfig.Native, IPv4Range: ipv4, IPv6Range: ipv6, DirectRoutes: true, SkipUnreachable: true}
	}
	if settings.Encryption == nodeconfig.WireGuard {
		values.Encryption = ciliumEncryption{Enabled: true, Type: nodeconfig.WireGuard}
	}
	switch config.LoadBalancer.Provider {
	case nodeconfig.CiliumL2:
		// Each Service has a Lease of its own, which is renewed every two seconds.
		values.L2Announcements, values.RateLimit = feature{true}, rateLimit{QPS: 50, Burst: 100}
	case nodeconfig.CiliumBGP:
		values.BGP.Enabled = true
		if ipv4 == "" {
			// A router ID is an IPv4 address in form only.
			values.BGP.RouterIDs = routerIDs{Mode: "ip-pool", Pool: "10.255.0.0/16"}
		}
	case nodeconfig.MetalLB, nodeconfig.KubeVIP:
		values.DefaultLBServiceIPAM = "none"
	}
	return values
}

func ciliumOperatorValues(config nodeconfig.Config) ciliumOperator {
	operator := ciliumOperator{Replicas: 1, ExtraArgs: []string{
		"--leader-election-lease-duration=45s",
		"--leader-election-renew-deadline=30s",
		"--leader-election-retry-period=5s",
	}}
	// Two never share a node, so a spare needs a second one.
	if config.ControlPlane.Size() > 1 {
		operator.Replicas = 2
	}
	// Ours replace the chart's own, so they repeat those.
	if len(addonTolerations(config)) > 0 {
		operator.Tolerations = controllerTolerations(config, "node.kubernetes.io/not-ready", UninitializedTaint)
	}
	return operator
}

// ciliumLabels tell a node's agent of the cluster's link, which may differ from node to node.
func ciliumLabels(n Node) map[string]string {
	if n.Config.CNI.Provider != nodeconfig.ProviderCilium {
		return nil
	}
	labels, settings := map[string]string{}, n.Config.CNI.Cilium
	// Cilium would take the smallest MTU among all its devices.
	if n.Link.MTU != 0 && settings.MTU == 0 {
		labels["config.cilium.io/mtu"] = strconv.Itoa(n.Link.MTU)
	}
	// Cilium detects no bridge.
	if n.Link.Bridge && len(settings.Devices) == 0 {
		labels["config.cilium.io/devices"], labels["config.cilium.io/force-device-detection"] = n.Link.Name, "true"
	}
	return labels
}

var labelValue = regexp.MustCompile(`^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$`)

// CiliumUses reports whether a node's own link would be among Cilium's devices, or Cilium is not in use.
func CiliumUses(config nodeconfig.Config, link Link) bool {
	devices := config.CNI.Cilium.Devices
	if len(devices) == 0 {
		return config.CNI.Provider != nodeconfig.ProviderCilium || !link.Bridge || labelValue.MatchString(link.Name)
	}
	return slices.ContainsFunc(devices, func(device string) bool {
		prefix, open := strings.CutSuffix(device, "+")
		return device == link.Name || open && strings.HasPrefix(link.Name, prefix)
	})
}
