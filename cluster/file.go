package cluster

import (
	"net/netip"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

type reserved = yamlfile.Reserved

// file is the cluster file as written.
type file struct {
	APIVersion   string       `yaml:"apiVersion"`
	Kind         string       `yaml:"kind"`
	Name         string       `yaml:"name"`
	Profile      string       `yaml:"profile"`
	ControlPlane controlPlane `yaml:"controlPlane"`
	Network      network      `yaml:"network"`
	NodeName     string       `yaml:"nodeName"`
	CNI          cni          `yaml:"cni"`
	KubeProxy    struct {
		Mode   reserved `yaml:"mode" only:"none"`
		Config reserved `yaml:"config"`
	} `yaml:"kubeProxy"`
	Time struct {
		Servers     []string `yaml:"servers"`
		WaitForSync *bool    `yaml:"waitForSync"`
	} `yaml:"time"`

	reservedKeys
}

type controlPlane struct {
	Peers       []string `yaml:"peers"`
	Endpoint    string   `yaml:"endpoint"`
	NodeAccess  string   `yaml:"nodeAccess"`
	Schedulable *bool    `yaml:"schedulable"`
	ExtraSANs   []string `yaml:"extraSANs"`

	Discovery reserved `yaml:"discovery"`
	Bootstrap reserved `yaml:"bootstrap" only:"auto"`
	VIP       reserved `yaml:"vip"`
}

type network struct {
	NodeCIDRs    []netip.Prefix `yaml:"nodeCIDRs"`
	PodCIDRs     []netip.Prefix `yaml:"podCIDRs"`
	ServiceCIDRs []netip.Prefix `yaml:"serviceCIDRs"`
	DNSDomain    string         `yaml:"dnsDomain"`
	PodMaskSize  struct {
		IPv4 reserved `yaml:"ipv4" only:"24"`
		IPv6 reserved `yaml:"ipv6" only:"64"`
	} `yaml:"podMaskSize"`
}

type cni struct {
	Provider             string `yaml:"provider"`
	KubeProxyReplacement *bool  `yaml:"kubeProxyReplacement"`

	NetworkPolicy reserved `yaml:"networkPolicy" only:"true"`
	Manage        reserved `yaml:"manage" only:"true"`
	Cilium        struct {
		Routing    reserved `yaml:"routing" only:"tunnel"`
		Encryption reserved `yaml:"encryption" only:"none"`
		Devices    reserved `yaml:"devices"`
		Values     reserved `yaml:"values"`
	} `yaml:"cilium"`
	Custom reserved `yaml:"custom"`
}
