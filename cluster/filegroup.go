package cluster

import (
	"net/netip"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// overridable holds the sections that the cluster, a pool and a node spell alike.
type overridable struct {
	NodeName      string `yaml:"nodeName" enum:"hostname fqdn mac" doc:"Where a node's name comes from."`
	CloudProvider string `yaml:"cloudProvider" enum:"none external" doc:"external leaves nodes to a cloud controller manager."`
	Proxy         struct {
		HTTP            *string  `yaml:"http" doc:"The proxy's URL. An empty one turns it off."`
		HTTPS           *string  `yaml:"https" doc:"Default: the same as http."`
		NoProxy         []string `yaml:"noProxy" doc:"Added to the list that imgctl computes."`
		CredentialsFile string   `yaml:"credentialsFile" doc:"A file with one line: user:password."`
	} `yaml:"proxy" doc:"Reaches Ignition, containerd, firstbootd and login shells."`
	Registries map[string]registryEntry `yaml:"registries" doc:"Mirrors and logins, by the registry's host."`
	Time       struct {
		Servers     []string `yaml:"servers" doc:"NTP servers, by address or name."`
		WaitForSync *bool    `yaml:"waitForSync" doc:"Default: true when servers are named."`
	} `yaml:"time"`
	Butane []string `yaml:"butane" doc:"Butane or Ignition files, merged under imgctl's own config."`
	State  struct {
		Size       string `yaml:"size" doc:"all, or a size such as 100GiB."`
		Encryption string `yaml:"encryption" enum:"none tpm" doc:"tpm encrypts it at first boot, with a key that the machine's TPM keeps."`
	} `yaml:"state" doc:"The partition that holds /var."`
	Install struct {
		Disk *diskSelector `yaml:"disk" doc:"Must match exactly one disk, and replaces an inherited selector whole. Default: the only disk that is not the boot medium."`
	} `yaml:"install" doc:"Used when a machine boots from an ISO or the network."`
}

type diskSelector struct {
	MinSize *yamlfile.Size `yaml:"minSize" doc:"The least size, such as 32GiB."`
	Serial  string         `yaml:"serial" doc:"The disk's serial number."`
	WWN     string         `yaml:"wwn" doc:"The disk's World Wide Name."`
	Model   string         `yaml:"model" doc:"The disk's model."`
	Path    string         `yaml:"path" doc:"A whole disk under /dev, such as a link in /dev/disk/by-path."`
}

type registryEntry struct {
	Mirrors         []string `yaml:"mirrors" doc:"URLs that are tried in order, before the registry itself."`
	CredentialsFile string   `yaml:"credentialsFile" doc:"user:password for this host. A mirror takes an entry of its own."`
}

// group is what a pool and a node have in common.
type group struct {
	Labels     map[string]string `yaml:"labels"`
	Taints     []string          `yaml:"taints" doc:"Each is KEY=VALUE:EFFECT or KEY:EFFECT."`
	Interfaces []link            `yaml:"interfaces" doc:"Default: DHCP on every wired link."`
	Network    nodeNetwork       `yaml:"network"`
	Components nodeComponents    `yaml:"components"`
	overridable
}

type pool struct {
	group
	RemoveAfter string `yaml:"removeAfter" doc:"Removes a worker that is not in nodes once it has been gone for so long, such as 30m."`
}

type node struct {
	Name string   `yaml:"name,required" doc:"The Node's name."`
	Role string   `yaml:"role,required" enum:"control-plane worker"`
	Pool string   `yaml:"pool" doc:"The pool whose settings it starts from."`
	MACs []string `yaml:"macs" doc:"Any one of them identifies the machine."`
	group

	RemoveAfter reserved `yaml:"removeAfter" why:"only a pool takes it, for the workers that nodes does not list"`
}

type link struct {
	Name string `yaml:"name,required" doc:"Without mac, bond or vlan: the kernel's name of the link."`
	MAC  string `yaml:"mac" doc:"Picks a wired link."`
	Bond *struct {
		Mode    string   `yaml:"mode,required" enum:"802.3ad active-backup balance-rr balance-xor balance-tlb balance-alb broadcast"`
		Members []string `yaml:"members,required" doc:"Wired links, by MAC address or name."`
	} `yaml:"bond"`
	VLAN *struct {
		ID     int    `yaml:"id,required"`
		Parent string `yaml:"parent,required" doc:"The name of another interface."`
	} `yaml:"vlan"`
	DHCP        *bool          `yaml:"dhcp" doc:"Default: true for a link that has no addresses and carries no VLAN."`
	MTU         int            `yaml:"mtu"`
	Addresses   []netip.Prefix `yaml:"addresses" doc:"Each with its mask, such as 192.0.2.21/24."`
	Gateway     []string       `yaml:"gateway" doc:"One, or one of each family."`
	Nameservers []string       `yaml:"nameservers"`
}
