package manifests

import (
	"net/netip"
	"slices"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

type ciliumChart struct {
	Image                chartImage     `json:"image"`
	Operator             ciliumOperator `json:"operator"`
	KubeProxyReplacement bool           `json:"kubeProxyReplacement"`
	K8sServiceHost       netip.Addr     `json:"k8sServiceHost"`
	K8sServicePort       uint16         `json:"k8sServicePort"`
	IPAM                 ciliumIPAM     `json:"ipam"`
	IPv4                 feature        `json:"ipv4"`
	IPv6                 feature        `json:"ipv6"`
	UnderlayProtocol     string         `json:"underlayProtocol"`
	L7Proxy              bool           `json:"l7Proxy"`
	Envoy                feature        `json:"envoy"`
	Hubble               feature        `json:"hubble"`
}

type ciliumOperator struct {
	Image       chartImage   `json:"image"`
	Replicas    int          `json:"replicas"`
	ExtraArgs   []string     `json:"extraArgs"`
	Tolerations []toleration `json:"tolerations,omitempty"`
}

type ciliumIPAM struct {
	Mode string `json:"mode"`
}

type chartImage struct {
	Override   string `json:"override"`
	PullPolicy string `json:"pullPolicy"`
}

type feature struct {
	Enabled bool `json:"enabled"`
}

func ciliumFiles(n Node) ([]File, error) {
	baked := func(name string) chartImage {
		return chartImage{Override: n.Image.Containers[name].Reference(), PullPolicy: "IfNotPresent"}
	}
	pods := n.Config.Network.PodCIDRs
	// The agent cannot dial the API's Service address, which only it can make work.
	api := netip.MustParseAddrPort(BalancerAddress)
	// Left to itself, Cilium tunnels over IPv4 wherever that is enabled.
	underlay := "ipv4"
	if prefersIPv6(n.Config) {
		underlay = "ipv6"
	}
	return yamlFile(CiliumValuesPath, ciliumChart{
		Image: baked("cilium"),
		Operator: ciliumOperator{
			Image:       baked("cilium-operator"),
			Replicas:    1,
			Tolerations: operatorTolerations(n.Config),
			ExtraArgs: []string{
				"--leader-election-lease-duration=45s",
				"--leader-election-renew-deadline=30s",
				"--leader-election-retry-period=5s",
			},
		},
		KubeProxyReplacement: n.Config.CNI.KubeProxyReplacement,
		K8sServiceHost:       api.Addr(),
		K8sServicePort:       api.Port(),
		// Cilium's own pool is 10.0.0.0/8, which covers many a node network.
		IPAM:             ciliumIPAM{Mode: "kubernetes"},
		IPv4:             feature{slices.ContainsFunc(pods, func(p netip.Prefix) bool { return p.Addr().Is4() })},
		IPv6:             feature{slices.ContainsFunc(pods, func(p netip.Prefix) bool { return p.Addr().Is6() })},
		UnderlayProtocol: underlay,
		// Images built from source hold neither Envoy nor anything that reads Hubble's flows.
		L7Proxy: false,
		Envoy:   feature{false},
		Hubble:  feature{false},
	})
}

// operatorTolerations is empty where the chart's own will do. Ours replace those, so they repeat them.
func operatorTolerations(config nodeconfig.Config) []toleration {
	if len(config.Taints) == 0 {
		return nil
	}
	tolerations := addonTolerations(config)
	for _, key := range []string{controlPlaneTaint, "node.kubernetes.io/not-ready", uninitializedTaint} {
		if t := (toleration{Key: key, Operator: "Exists"}); !slices.Contains(tolerations, t) {
			tolerations = append(tolerations, t)
		}
	}
	return tolerations
}
