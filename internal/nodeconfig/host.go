package nodeconfig

import (
	"cmp"
	"net/netip"
)

// CloudExternal leaves a node's addresses and labels to a cloud controller manager.
const CloudExternal = "external"

// MaskSizes holds a prefix length for each IP family.
type MaskSizes struct {
	IPv4 int `json:"ipv4,omitempty"`
	IPv6 int `json:"ipv6,omitempty"`
}

// OrDefault fills in 24 and 64.
func (m MaskSizes) OrDefault() MaskSizes {
	return MaskSizes{IPv4: cmp.Or(m.IPv4, 24), IPv6: cmp.Or(m.IPv6, 64)}
}

// Taint is a Node's taint.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

// Interface is a wired link, a bond or a VLAN.
type Interface struct {
	Name string `json:"name"`
	// MAC picks a wired link. Without it, Bond and VLAN, Name is the kernel's name of the link.
	MAC         string         `json:"mac,omitempty"`
	Bond        *Bond          `json:"bond,omitempty"`
	VLAN        *VLAN          `json:"vlan,omitempty"`
	DHCP        bool           `json:"dhcp,omitempty"`
	MTU         int            `json:"mtu,omitempty"`
	Addresses   []netip.Prefix `json:"addresses,omitempty"`
	Gateways    []netip.Addr   `json:"gateways,omitempty"`
	Nameservers []netip.Addr   `json:"nameservers,omitempty"`
}

// Bond joins wired links, each given by its MAC address or its name.
type Bond struct {
	Mode    string   `json:"mode"`
	Members []string `json:"members"`
}

// VLAN is a tagged network on the Interface named Parent.
type VLAN struct {
	ID     int    `json:"id"`
	Parent string `json:"parent"`
}

// Proxy holds URLs without credentials, which are in Secrets.
type Proxy struct {
	HTTP  string `json:"http,omitempty"`
	HTTPS string `json:"https,omitempty"`
	// NoProxy is the whole list: the computed entries, then the user's.
	NoProxy []string `json:"noProxy,omitempty"`
}

// Registry says where a registry's images come from.
type Registry struct {
	Mirrors []string `json:"mirrors,omitempty"`
}

// EncryptWithTPM makes the state partition a LUKS2 volume whose key the TPM keeps.
const EncryptWithTPM = "tpm"

// State describes the state partition.
type State struct {
	// Size is in bytes. Zero means the rest of the disk.
	Size int64 `json:"size,omitempty"`
	// Encryption is empty or EncryptWithTPM.
	Encryption string `json:"encryption,omitempty"`
}
