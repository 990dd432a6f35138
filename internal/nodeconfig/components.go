package nodeconfig

import (
	"cmp"
	"encoding/json"
	"time"
)

// Components holds the user's settings of each program. Package manifests lays them over the defaults.
type Components struct {
	APIServer         Component `json:"apiServer,omitzero"`
	ControllerManager Component `json:"controllerManager,omitzero"`
	Scheduler         Component `json:"scheduler,omitzero"`
	Etcd              Component `json:"etcd,omitzero"`
	Kubelet           Kubelet   `json:"kubelet,omitzero"`
}

// Snapshots says when a control plane saves a snapshot of etcd. A field that has its default is zero.
type Snapshots struct {
	Off   bool          `json:"off,omitempty"`
	Every time.Duration `json:"every,omitempty"`
	Keep  int           `json:"keep,omitempty"`
}

// OrDefault fills in 6 hours and 8.
func (s Snapshots) OrDefault() Snapshots {
	return Snapshots{Off: s.Off, Every: cmp.Or(s.Every, 6*time.Hour), Keep: cmp.Or(s.Keep, 8)}
}

// Flags is what every program takes.
type Flags struct {
	// Args is keyed by flag, without dashes. A flag is repeated for each of its values.
	Args         map[string][]string `json:"args,omitempty"`
	FeatureGates map[string]bool     `json:"featureGates,omitempty"`
}

// Component is a static pod of the control plane.
type Component struct {
	Flags
	// Files are mounted in the pod, at their paths on the node. Secrets holds their contents.
	Files     []string  `json:"files,omitempty"`
	Resources Resources `json:"resources,omitzero"`
	UseProxy  bool      `json:"useProxy,omitempty"`
}

// Resources maps resource names to quantities.
type Resources struct {
	Requests map[string]string `json:"requests,omitempty"`
	Limits   map[string]string `json:"limits,omitempty"`
}

// Kubelet holds the kubelet's settings.
type Kubelet struct {
	Flags
	// Config holds KubeletConfiguration fields, each with the JSON type that the kubelet wants.
	Config map[string]json.RawMessage `json:"config,omitempty"`
}

// The modes of kube-proxy. NoKubeProxy is the cluster file's word for an empty Mode.
const (
	NoKubeProxy  = "none"
	ModeIPTables = "iptables"
	ModeNFTables = "nftables"
	ModeIPVS     = "ipvs"
)

// KubeProxy holds kube-proxy's settings.
type KubeProxy struct {
	// Mode is empty where there is no kube-proxy.
	Mode string `json:"mode,omitempty"`
	// Config holds KubeProxyConfiguration fields.
	Config map[string]json.RawMessage `json:"config,omitempty"`
}
