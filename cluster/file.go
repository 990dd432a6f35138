package cluster

import (
	"net/netip"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// A reserved key belongs to the format, but nothing acts on it. Naming it tells a user who sets it
// that it is unsupported, and not that it is misspelled.
type reserved = yamlfile.Reserved

// file is the cluster file as written.
type file struct {
	APIVersion   string       `yaml:"apiVersion,required" enum:"imgctl/v1" doc:"The format's version."`
	Kind         string       `yaml:"kind,required" enum:"Cluster" doc:"The kind of file."`
	Name         string       `yaml:"name,required" doc:"Up to 63 lower-case letters, digits and inner hyphens. The secrets are bound to it."`
	Profile      string       `yaml:"profile,required" doc:"A shipped profile, or a path from this file's folder."`
	ControlPlane controlPlane `yaml:"controlPlane" doc:"Which machines run the API, and how it is reached."`
	Network      network      `yaml:"network" doc:"The address ranges of nodes, pods and services."`
	CNI          cni          `yaml:"cni" doc:"The pod network."`
	KubeProxy    kubeProxy    `yaml:"kubeProxy" doc:"Serves Services, unless the pod network does."`
	TrustedCAs   []string     `yaml:"trustedCAs" doc:"PEM files that Ignition, the host and containerd trust. A damaged or expired certificate is refused."`
	SSHKeys      []string     `yaml:"sshKeys" doc:"Lines of .pub files, for the user core. sshd runs only when there is one."`
	Components   components   `yaml:"components" doc:"Flags, feature gates and files of Kubernetes' programs."`
	overridable
	Pools map[string]pool `yaml:"pools" doc:"Settings that several machines share, by the pool's name."`
	Nodes []node          `yaml:"nodes" doc:"Machines that need their own settings."`

	LoadBalancer loadBalancer `yaml:"loadBalancer" doc:"What serves Services of the type LoadBalancer."`
	BGP          bgp          `yaml:"bgp" doc:"The routers that are told of the VIP, or of Services' addresses."`
	Addons       addons       `yaml:"addons" doc:"What is installed once the pod network is up."`
}

type controlPlane struct {
	Peers     []string `yaml:"peers" doc:"Each control plane's address or DNS name. Default: the static addresses of the control planes in nodes."`
	Discovery struct {
		DNS   string `yaml:"dns" doc:"A name that has each control plane's address."`
		Count int    `yaml:"count" doc:"How many control planes there are."`
	} `yaml:"discovery" doc:"Takes the place of peers where the addresses are not known."`
	Bootstrap   string   `yaml:"bootstrap" enum:"auto manual" doc:"manual founds no cluster until imgctl bootstrap names a node. Default: auto."`
	Endpoint    string   `yaml:"endpoint" doc:"The HOST:PORT that tools outside the cluster dial. It needs peers or discovery, or each machine behind it would found a cluster. Default: the node."`
	NodeAccess  string   `yaml:"nodeAccess" enum:"local endpoint direct" doc:"How nodes reach the API. Default: local."`
	Schedulable *bool    `yaml:"schedulable" doc:"Whether ordinary pods run there. Default: true with one control plane."`
	ExtraSANs   []string `yaml:"extraSANs" doc:"More addresses and names for the API server's certificate, wildcards too."`
	VIP         vip      `yaml:"vip" doc:"An address that moves between control planes."`
}

type nodeNetwork struct {
	NodeCIDRs []netip.Prefix `yaml:"nodeCIDRs" doc:"Picks each node's address among its links."`
}

type network struct {
	nodeNetwork
	PodCIDRs     []netip.Prefix `yaml:"podCIDRs" doc:"One range, or one of each family. Its mask is at most 16 bits shorter than each node's. Default: 10.244.0.0/16."`
	ServiceCIDRs []netip.Prefix `yaml:"serviceCIDRs" doc:"The same families as podCIDRs: IPv4 from /12 to /28, IPv6 from /108 to /124. Default: 10.96.0.0/12."`
	DNSDomain    string         `yaml:"dnsDomain" doc:"The domain of services. Default: cluster.local."`
	PodMaskSize  struct {
		IPv4 int `yaml:"ipv4" doc:"From 16 to 28. Default: 24."`
		IPv6 int `yaml:"ipv6" doc:"From 48 to 124. Default: 64."`
	} `yaml:"podMaskSize" doc:"The mask of each node's share of the pod ranges."`
	PodsReachMetadata bool `yaml:"podsReachMetadata" doc:"Opens the cloud's metadata service, and so the node's config and key, to pods. Default: false."`
}

type components struct {
	APIServer         staticPod `yaml:"apiServer" doc:"kube-apiserver's static pod."`
	ControllerManager staticPod `yaml:"controllerManager" doc:"kube-controller-manager's static pod."`
	Scheduler         staticPod `yaml:"scheduler" doc:"kube-scheduler's static pod."`
	Etcd              struct {
		staticPod
		Snapshots snapshots `yaml:"snapshots" doc:"When each control plane saves a snapshot on its own disk."`
	} `yaml:"etcd" doc:"etcd's static pod."`
	nodeComponents
}

type nodeComponents struct {
	Kubelet struct {
		program
		Config map[string]yamlfile.Value `yaml:"config" doc:"Any field of KubeletConfiguration."`
	} `yaml:"kubelet" doc:"The kubelet."`
}

type program struct {
	Args         map[string][]string `yaml:"args" doc:"Flags by name. A list repeats the flag."`
	FeatureGates map[string]*bool    `yaml:"featureGates" doc:"Feature gates by name."`
}

type staticPod struct {
	program
	Files []struct {
		Source string `yaml:"source,required" doc:"A path from this file's folder."`
		Path   string `yaml:"path,required" doc:"Where the node and the pod have it."`
	} `yaml:"files" doc:"Files that flags refer to, mounted in the pod."`
	Resources struct {
		Requests map[string]string `yaml:"requests" doc:"Quantities by resource, such as memory."`
		Limits   map[string]string `yaml:"limits" doc:"Quantities by resource."`
	} `yaml:"resources" doc:"Merges with the pod's default requests."`
	UseProxy bool `yaml:"useProxy" doc:"Gives the pod the proxy variables. Default: false."`
}
