package manifests

// These are the values of Cilium's chart that we set.

type ciliumChart struct {
	Image                 chartImage       `json:"image"`
	Operator              ciliumOperator   `json:"operator"`
	Daemon                ciliumDaemon     `json:"daemon"`
	KubeProxyReplacement  bool             `json:"kubeProxyReplacement"`
	K8sServiceHost        string           `json:"k8sServiceHost"`
	K8sServicePort        string           `json:"k8sServicePort"`
	IPAM                  mode             `json:"ipam"`
	IPv4                  feature          `json:"ipv4"`
	IPv6                  feature          `json:"ipv6"`
	UnderlayProtocol      string           `json:"underlayProtocol"`
	Devices               []string         `json:"devices,omitempty"`
	MTU                   int              `json:"MTU,omitempty"`
	PolicyEnforcementMode string           `json:"policyEnforcementMode,omitempty"`
	Encryption            ciliumEncryption `json:"encryption,omitzero"`
	L7Proxy               bool             `json:"l7Proxy"`
	Envoy                 ciliumEnvoy      `json:"envoy"`
	Hubble                ciliumHubble     `json:"hubble"`
	L2Announcements       feature          `json:"l2announcements,omitzero"`
	RateLimit             rateLimit        `json:"k8sClientRateLimit,omitzero"`
	BGP                   ciliumBGP        `json:"bgpControlPlane,omitzero"`
	DefaultLBServiceIPAM  string           `json:"defaultLBServiceIPAM,omitempty"`
	BPF                   ciliumMount      `json:"bpf"`
	Cgroup                ciliumMount      `json:"cgroup,omitzero"`
	ciliumNative
}

// ciliumMount is a file system that systemd has mounted. The chart would start an init container for it.
type ciliumMount struct {
	AutoMount feature `json:"autoMount"`
	HostRoot  string  `json:"hostRoot,omitempty"`
}

type ciliumOperator struct {
	Image       chartImage   `json:"image"`
	Replicas    int          `json:"replicas"`
	ExtraArgs   []string     `json:"extraArgs"`
	Tolerations []toleration `json:"tolerations,omitempty"`
}

type ciliumEnvoy struct {
	Enabled bool       `json:"enabled"`
	Image   chartImage `json:"image,omitzero"`
}

type ciliumDaemon struct {
	ConfigSources string `json:"configSources"`
}

type ciliumNative struct {
	RoutingMode     string `json:"routingMode,omitempty"`
	IPv4Range       string `json:"ipv4NativeRoutingCIDR,omitempty"`
	IPv6Range       string `json:"ipv6NativeRoutingCIDR,omitempty"`
	DirectRoutes    bool   `json:"autoDirectNodeRoutes,omitempty"`
	SkipUnreachable bool   `json:"directRoutingSkipUnreachable,omitempty"`
}

type ciliumEncryption struct {
	Enabled bool   `json:"enabled"`
	Type    string `json:"type"`
}

type ciliumHubble struct {
	Enabled bool `json:"enabled"`
	TLS     struct {
		Auto struct {
			Days int `json:"certValidityDuration"`
		} `json:"auto"`
	} `json:"tls,omitzero"`
}

type ciliumBGP struct {
	Enabled   bool      `json:"enabled"`
	RouterIDs routerIDs `json:"routerIDAllocation,omitzero"`
}

type routerIDs struct {
	Mode string `json:"mode"`
	Pool string `json:"ipPool"`
}

type rateLimit struct {
	QPS   int `json:"qps"`
	Burst int `json:"burst"`
}

type mode struct {
	Mode string `json:"mode"`
}

type chartImage struct {
	Override   string `json:"override"`
	PullPolicy string `json:"pullPolicy"`
}

type feature struct {
	Enabled bool `json:"enabled"`
}
