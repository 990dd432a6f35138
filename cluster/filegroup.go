package cluster

import (
	"net/netip"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// overridable holds the sections that the cluster, a pool and a node spell alike.
type overridable struct {
	NodeName      string `yaml:"nodeName" enum:"hostname fqdn mac" doc:"Where an unlisted node's name comes from. Default: hostname."`
	CloudProvider string `yaml:"cloudProvider" enum:"none external" doc:"external leaves nodes to a cloud controller manager. Default: none."`
	Proxy         struct {
		HTTP            *string  `yaml:"http" doc:"An http or https URL, which may hold a percent-encoded login. An empty one turns it off."`
		HTTPS           *string  `yaml:"https" doc:"The same, for HTTPS. Default: that of http."`
		NoProxy         []string `yaml:"noProxy" doc:"Hosts, .domains, addresses and ranges, added to the list that imgctl computes."`
		CredentialsFile string   `yaml:"credentialsFile" doc:"A file with one line, user:password, as typed."`
	} `yaml:"proxy" doc:"Reaches Ignition, containerd, firstbootd and login shells."`
	Registries map[string]registryEntry `yaml:"registries" doc:"Mirrors and logins, by the registry's host."`
	Time       struct {
		Servers     []string `yaml:"servers" doc:"NTP servers, by address or name."`
		WaitForSync *bool    `yaml:"waitForSync" doc:"Whether first boot waits for the clock. Default: true when servers are named."`
	} `yaml:"time" doc:"The clock."`
	Butane []string `yaml:"butane" doc:"Butane or Ignition files, merged under imgctl's own config."`
	State  struct {
		Size       string `yaml:"size" doc:"all, or a size from 4GiB. Default: all."`
		Encryption string `yaml:"encryption" enum:"none tpm" doc:"tpm encrypts it at first boot, with a key that the machine's TPM keeps. Default: none."`
	} `yaml:"state" doc:"The partition that holds /var."`
	Install struct {
		Disk *diskSelector `yaml:"disk" doc:"Must match exactly one disk, and replaces an inherited selector whole. Default: the only disk that is not the boot medium."`
	} `yaml:"install" doc:"Used when a machine boots from an ISO or the network."`
}

type diskSelector struct {
	MinSize *yamlfile.Size `yaml:"minSize" doc:"The least size. A disk sold as 480 GB has 447GiB."`
	Serial  string         `yaml:"serial" doc:"The whole serial number, in any case. _ stands for a space."`
	WWN     string         `yaml:"wwn" doc:"The World Wide Name, with or without 0x, naa., eui. and colons."`
	Model   string         `yaml:"model" doc:"The whole model name, in any case. _ stands for a space."`
	Path    string         `yaml:"path" doc:"A whole disk under /dev, such as a link in /dev/disk/by-path."`
}

type registryEntry struct {
	Mirrors         []string `yaml:"mirrors" doc:"URLs that are tried in order, before the registry itself. Each may hold a login."`
	CredentialsFile string   `yaml:"credentialsFile" doc:"user:password for this host alone. It is not sent to the mirrors: give a mirror its own entry."`
}

// group is what a pool and a node have in common.
type group struct {
	Labels     map[string]string `yaml:"labels" doc:"The Node's labels."`
	Taints     []string          `yaml:"taints" doc:"Each is KEY=VALUE:EFFECT or KEY:EFFECT."`
	Interfaces []link            `yaml:"interfaces" doc:"The links to set up. Any other stays down. Default: DHCP on every wired link."`
	Network    nodeNetwork       `yaml:"network" doc:"Lies over the cluster's."`
	Components nodeComponents    `yaml:"components" doc:"Merges with the cluster's."`
	overridable
}

type pool struct {
	group
	RemoveAfter string `yaml:"removeAfter" doc:"Removes a worker that is not in nodes once it has been gone for so long: 5m or more."`
}

type node struct {
	Name string   `yaml:"name,required" doc:"The Node's name."`
	Role string   `yaml:"role,required" enum:"control-plane worker" doc:"What the machine is."`
	Pool string   `yaml:"pool" doc:"The pool whose settings it starts from."`
	MACs []string `yaml:"macs" doc:"Any one of them identifies the machine."`
	group

	RemoveAfter reserved `yaml:"removeAfter" why:"only a pool takes it, for the workers that nodes does not list"`
}

type link struct {
	Name string `yaml:"name,required" doc:"Up to 15 characters. Without mac, bond or vlan: the kernel's name of a wired link."`
	MAC  string `yaml:"mac" doc:"Picks a wired link."`
	Bond *struct {
		Mode    string   `yaml:"mode,required" enum:"802.3ad active-backup balance-rr balance-xor balance-tlb balance-alb broadcast" doc:"The kernel's bonding mode."`
		Members []string `yaml:"members,required" doc:"Wired links, by MAC address or name."`
	} `yaml:"bond" doc:"Makes it a bond."`
	VLAN *struct {
		ID     int    `yaml:"id,required" doc:"The VLAN's tag."`
		Parent string `yaml:"parent,required" doc:"The name of another interface."`
	} `yaml:"vlan" doc:"Makes it a VLAN."`
	DHCP        *bool          `yaml:"dhcp" doc:"Whether it asks for an address. Default: true for a link that has no addresses and carries no VLAN."`
	MTU         int            `yaml:"mtu" doc:"From 1280."`
	Addresses   []netip.Prefix `yaml:"addresses" doc:"Each with its mask, such as 192.0.2.21/24. Not in a pool."`
	Gateway     []string       `yaml:"gateway" doc:"One, or one of each family. It must lie in the link's range, unless it is link-local or the address is a /32 or /128."`
	Nameservers []string       `yaml:"nameservers" doc:"DNS servers' addresses."`
}
