package manifests

import (
	"net/netip"
	"slices"

	"sigs.k8s.io/yaml"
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
	L7Proxy              bool           `json:"l7Proxy"`
	Envoy                feature        `json:"envoy"`
	Hubble               feature        `json:"hubble"`
}

type ciliumOperator struct {
	Image     chartImage `json:"image"`
	Replicas  int        `json:"replicas"`
	ExtraArgs []string   `json:"extraArgs"`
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

func ciliumValues(n Node) ([]byte, error) {
	baked := func(name string) chartImage {
		return chartImage{Override: n.Image.Containers[name].Reference(), PullPolicy: "IfNotPresent"}
	}
	pods := n.Config.Network.PodCIDRs
	// The agent cannot dial the API's Service address, which only it can make work.
	api := netip.MustParseAddrPort(BalancerAddress)
	return yaml.Marshal(ciliumChart{
		Image: baked("cilium"),
		Operator: ciliumOperator{
			Image:    baked("cilium-operator"),
			Replicas: 1,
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
		IPAM: ciliumIPAM{Mode: "kubernetes"},
		IPv4: feature{slices.ContainsFunc(pods, func(p netip.Prefix) bool { return p.Addr().Is4() })},
		IPv6: feature{slices.ContainsFunc(pods, func(p netip.Prefix) bool { return p.Addr().Is6() })},
		// Images built from source hold neither Envoy nor anything that reads Hubble's flows.
		L7Proxy: false,
		Envoy:   feature{false},
		Hubble:  feature{false},
	})
}
