package manifests

const flannelValuesPath = generatedDir + "/flannel-values.yaml"

var flannelProvider = provider{
	// Its pods use the host's network, which a cluster's pod security rules allow in kube-system.
	release:    Release{Name: "flannel", Namespace: "kube-system", ValuesPath: flannelValuesPath, PodLabel: "app=flannel"},
	files:      flannelFiles,
	containers: []string{"flannel"},
	profile:    "flannel",
}

type flannelChart struct {
	// An empty range turns its family off, and one that is left out is the chart's own.
	PodCIDR   string        `json:"podCidr"`
	PodCIDRv6 string        `json:"podCidrv6"`
	Flannel   flannelDaemon `json:"flannel"`
}

type flannelDaemon struct {
	Image   flannelImage  `json:"image"`
	Plugin  flannelPlugin `json:"flannel_cni"`
	Args    []string      `json:"args"`
	Healthz flannelHealth `json:"healthz"`
}

type flannelPlugin struct {
	Image flannelImage `json:"image"`
}

type flannelImage struct {
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
}

type flannelHealth struct {
	Liveness  flannelProbe `json:"livenessProbe"`
	Readiness flannelProbe `json:"readinessProbe"`
}

type flannelProbe struct {
	TimeoutSeconds int `json:"timeoutSeconds"`
}

func flannelFiles(n Node) ([]File, error) {
	baked := n.Image.Containers["flannel"]
	image := flannelImage{Repository: baked.Repository, Tag: baked.Tag}
	// A busy machine misses the default of one second.
	patient := flannelProbe{TimeoutSeconds: 10}
	values := flannelChart{Flannel: flannelDaemon{
		Image:  image,
		Plugin: flannelPlugin{image},
		Args: []string{
			"--ip-masq",
			"--kube-subnet-mgr",
			// A node without a default route cannot dial the API's Service address. Given this flag,
			// the image's images/_programs/flannel-start also picks the link of the node's address.
			"--kube-api-url=https://" + APIAddress(n.Config),
			// Each check runs iptables once for every rule.
			"--iptables-resync=30",
		},
		Healthz: flannelHealth{Liveness: patient, Readiness: patient},
	}}
	for _, pods := range n.Config.Network.PodCIDRs {
		if pods.Addr().Is4() {
			values.PodCIDR = pods.String()
		} else {
			values.PodCIDRv6 = pods.String()
		}
	}
	return yamlFile(flannelValuesPath, values)
}
