// Package nodeconfig is the contract between the cluster file and a node: the resolved settings
// that Ignition delivers and firstbootd reads.
package nodeconfig

import (
	"net/netip"
	"time"
)

// APIVersion versions the node config. Fields are only ever added, and readers ignore those they
// do not know, so that an older release can read a newer one's after a rollback.
const (
	APIVersion = "imgctl/v1"
	Kind       = "NodeConfig"
)

// Where Ignition writes a node's config and credential.
const (
	Path     = "/etc/imgctl/node.json"
	CAPath   = "/etc/imgctl/pki/ca.crt"
	CertPath = "/etc/imgctl/pki/role.crt"
	KeyPath  = "/etc/imgctl/pki/role.key"
	// OldestPath holds, in decimal, the oldest generation that was not revoked when the config was
	// made. It is missing if that is the first.
	OldestPath = "/etc/imgctl/pki/oldest-generation"
	// RecoveryPath holds the operator's recipient for the recovery key, if the state is to be encrypted.
	RecoveryPath = "/etc/imgctl/pki/recovery-recipient"
)

// ProblemPath is where the initrd leaves a text without secrets, with cause and cure, when it
// could not apply a config.
const ProblemPath = "/run/imgctl/config-problem"

// Role is what a machine does in its cluster.
type Role string

// The roles of a machine.
const (
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
)

// Where a node's name comes from.
const (
	NameFromHostname = "hostname"
	NameFromFQDN     = "fqdn"
	NameFromMAC      = "mac"
)

// How nodes reach the API: through a balancer on their own loopback, at the outside endpoint, or
// at the only peer.
const (
	AccessLocal    = "local"
	AccessEndpoint = "endpoint"
	AccessDirect   = "direct"
)

// Config holds every setting of one node, with all defaults filled in. It holds no secret.
type Config struct {
	APIVersion   string               `json:"apiVersion"`
	Kind         string               `json:"kind"`
	Cluster      string               `json:"cluster"`
	Role         Role                 `json:"role"`
	ControlPlane ControlPlaneSettings `json:"controlPlane"`
	Network      Network              `json:"network"`
	// NodeName says where the name comes from: hostname, fqdn or mac.
	NodeName string `json:"nodeName"`
	CNI      CNI    `json:"cni"`
	Time     Time   `json:"time"`

	// Name is set for a machine that the cluster file lists, and overrides NodeName.
	Name string `json:"name,omitempty"`
	// MACs identify such a machine: any one of them does.
	MACs   []string          `json:"macs,omitempty"`
	Pool   string            `json:"pool,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Taints []Taint           `json:"taints,omitempty"`
	// RemoveAfter, unless it is zero, has a worker's Node removed once the machine has been gone for so long.
	RemoveAfter time.Duration `json:"removeAfter,omitempty"`
	// Interfaces is empty for DHCP on every wired link.
	Interfaces []Interface `json:"interfaces,omitempty"`
	// CloudProvider is empty or external.
	CloudProvider string `json:"cloudProvider,omitempty"`

	Proxy Proxy `json:"proxy,omitzero"`
	// TrustedCAs holds one PEM certificate each.
	TrustedCAs []string `json:"trustedCAs,omitempty"`
	// Registries is keyed by host, with its port if it has one.
	Registries map[string]Registry `json:"registries,omitempty"`
	SSHKeys    []string            `json:"sshKeys,omitempty"`
	Components Components          `json:"components,omitzero"`
	KubeProxy  KubeProxy           `json:"kubeProxy,omitzero"`
	State      State               `json:"state,omitzero"`
	Install    Install             `json:"install,omitzero"`

	LoadBalancer LoadBalancer `json:"loadBalancer,omitzero"`
	BGP          BGP          `json:"bgp,omitzero"`
	Addons       Addons       `json:"addons,omitzero"`
	Snapshots    Snapshots    `json:"snapshots,omitzero"`
}

// ControlPlaneSettings says how the API is reached.
type ControlPlaneSettings struct {
	// Peers names each control plane by address or DNS name; empty means this machine alone.
	Peers []string `json:"peers,omitempty"`
	// Discovery stands in for Peers where the addresses are not known.
	Discovery Discovery `json:"discovery,omitzero"`
	// ManualBootstrap keeps every control plane from founding until `imgctl bootstrap` names one.
	ManualBootstrap bool `json:"manualBootstrap,omitempty"`
	// Names lists the control planes in the cluster file's nodes. No worker may take one.
	Names []string `json:"names,omitempty"`
	// Endpoint is the host:port that tools outside the cluster dial; empty means the node itself.
	Endpoint string `json:"endpoint,omitempty"`
	// NodeAccess says how nodes reach the API: local, endpoint or direct.
	NodeAccess  string   `json:"nodeAccess"`
	Schedulable bool     `json:"schedulable"`
	ExtraSANs   []string `json:"extraSANs,omitempty"`
	// VIP is never taken for a node's own address.
	VIP netip.Addr `json:"vip,omitzero"`
	// VIPHolder is empty where something else puts the VIP on a control plane.
	VIPHolder VIPHolder `json:"vipHolder,omitzero"`
}

// Size returns how many control planes the settings name. Zero means that they name none.
func (c ControlPlaneSettings) Size() int { return max(len(c.Peers), c.Discovery.Count) }

// Discovery names the control planes by one DNS name, once it has Count addresses.
type Discovery struct {
	DNS   string `json:"dns"`
	Count int    `json:"count"`
}

// Network holds the cluster's address ranges.
type Network struct {
	// NodeCIDRs picks the node's address among its links; empty means the only or default one.
	NodeCIDRs    []netip.Prefix `json:"nodeCIDRs,omitempty"`
	PodCIDRs     []netip.Prefix `json:"podCIDRs"`
	ServiceCIDRs []netip.Prefix `json:"serviceCIDRs"`
	DNSDomain    string         `json:"dnsDomain"`
	// PodMaskSize is the prefix length of each node's share of the pod ranges. Zero means 24 and 64.
	PodMaskSize MaskSizes `json:"podMaskSize,omitzero"`
	// PodsReachMetadata opens the cloud's metadata service, and so the node's config, to pods.
	PodsReachMetadata bool `json:"podsReachMetadata,omitempty"`
}

// Time says how the clock is set.
type Time struct {
	Servers     []string `json:"servers,omitempty"`
	WaitForSync bool     `json:"waitForSync"`
}
