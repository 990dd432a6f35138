package nodeconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
)

// The CNI providers.
const (
	ProviderCilium     = "cilium"
	ProviderFlannel    = "flannel"
	ProviderCalico     = "calico"
	ProviderCanal      = "canal"
	ProviderKubeRouter = "kube-router"
	ProviderCustom     = "custom"
	ProviderNone       = "none"
)

// Providers lists them.
func Providers() []string {
	return []string{ProviderCilium, ProviderFlannel, ProviderCalico, ProviderCanal, ProviderKubeRouter, ProviderCustom, ProviderNone}
}

// Values of the providers' settings. Each setting's default is stored as nothing.
const (
	Tunnel    = "tunnel"
	Native    = "native"
	None      = "none"
	WireGuard = "wireguard"
	VXLAN     = "vxlan"
	HostGW    = "host-gw"
	IPIP      = "ipip"
	Subnet    = "subnet"
	Full      = "full"
)

// CNI chooses the pod network. Only the provider's own block is set.
type CNI struct {
	Provider             string `json:"provider"`
	KubeProxyReplacement bool   `json:"kubeProxyReplacement"`
	NoNetworkPolicy      bool   `json:"noNetworkPolicy,omitempty"`
	// Unmanaged leaves the pod network to another tool, once it is installed.
	Unmanaged bool `json:"unmanaged,omitempty"`

	Cilium     Cilium     `json:"cilium,omitzero"`
	Flannel    Flannel    `json:"flannel,omitzero"`
	Calico     Calico     `json:"calico,omitzero"`
	Canal      Canal      `json:"canal,omitzero"`
	KubeRouter KubeRouter `json:"kube-router,omitzero"`
	Custom     Custom     `json:"custom,omitzero"`
}

// Cilium holds Cilium's settings.
type Cilium struct {
	Routing    string `json:"routing,omitempty"`
	Encryption string `json:"encryption,omitempty"`
	// Devices holds links' names. A last + stands for any ending.
	Devices []string `json:"devices,omitempty"`
	// MTU is that of the network between the nodes. Zero means each node's own link's.
	MTU    int  `json:"mtu,omitempty"`
	Hubble bool `json:"hubble,omitempty"`
	// Values are laid over imgctl's Helm values.
	Values map[string]json.RawMessage `json:"values,omitempty"`
}

// Flannel holds Flannel's settings.
type Flannel struct {
	Backend string `json:"backend,omitempty"`
}

// Calico holds Calico's settings.
type Calico struct {
	Encapsulation string `json:"encapsulation,omitempty"`
	// MTU is that of pods. Zero has Calico work it out.
	MTU int `json:"mtu,omitempty"`
}

// Canal holds Canal's settings.
type Canal struct {
	Backend string `json:"backend,omitempty"`
	// MTU is that of pods. Zero means the link's, less VXLAN's header.
	MTU int `json:"mtu,omitempty"`
}

// KubeRouter holds kube-router's settings.
type KubeRouter struct {
	Overlay string `json:"overlay,omitempty"`
}

// Custom is a pod network that the cluster file carries. Without one, the image's is installed.
type Custom struct {
	// Manifests and Chart are keys of Secrets.Files.
	Manifests []string `json:"manifests,omitempty"`
	Chart     string   `json:"chart,omitempty"`
	// Values are for that chart, or else are laid over those of the image's.
	Values map[string]json.RawMessage `json:"values,omitempty"`
}

var devicePattern = regexp.MustCompile(`^[A-Za-z][-._A-Za-z0-9]{0,14}\+?$`)

// CanReplaceKubeProxy reports whether a provider may serve Services. Of the user's own, only the user knows.
func CanReplaceKubeProxy(provider string) bool {
	return !slices.Contains([]string{ProviderFlannel, ProviderCalico, ProviderCanal}, provider)
}

// Check returns the faults of the CNI settings alone, which a profile's defaults also hold.
func (c CNI) Check() []Fault {
	var f faults
	f.choice("cni.provider", c.Provider, Providers())
	if c.KubeProxyReplacement && !CanReplaceKubeProxy(c.Provider) {
		f.add("cni.kubeProxyReplacement", "%s cannot replace kube-proxy; set it to false", c.Provider)
	}
	if c.NoNetworkPolicy && (c.Provider == ProviderCalico || c.Provider == ProviderCanal) {
		f.add("cni.networkPolicy", "%s always enforces network policies; remove it", c.Provider)
	}
	f.optional("cni.cilium.routing", c.Cilium.Routing, Tunnel, Native)
	f.optional("cni.cilium.encryption", c.Cilium.Encryption, None, WireGuard)
	f.optional("cni.flannel.backend", c.Flannel.Backend, VXLAN, HostGW, WireGuard)
	f.optional("cni.calico.encapsulation", c.Calico.Encapsulation, VXLAN, IPIP, None)
	f.optional("cni.canal.backend", c.Canal.Backend, VXLAN, HostGW)
	f.optional("cni.kube-router.overlay", c.KubeRouter.Overlay, Subnet, Full, None)
	f.mtu("cni.cilium.mtu", c.Cilium.MTU)
	f.mtu("cni.calico.mtu", c.Calico.MTU)
	f.mtu("cni.canal.mtu", c.Canal.MTU)
	for i, device := range c.Cilium.Devices {
		if !devicePattern.MatchString(device) {
			f.add(fmt.Sprintf("cni.cilium.devices[%d]", i), "must be one link's name, such as bond0, or the start of names and a +, such as en+")
		}
	}
	return f
}

func (f *faults) mtu(field string, mtu int) {
	if mtu != 0 && (mtu < 1280 || mtu > 65535) {
		f.add(field, "must be from 1280 to 65535")
	}
}

func (f *faults) cni(c CNI, network Network) {
	*f = append(*f, c.Check()...)
	if !slices.ContainsFunc(network.PodCIDRs, func(p netip.Prefix) bool { return p.Addr().Is6() }) {
		return
	}
	if c.Provider == ProviderCanal {
		f.add("cni.provider", "canal's manifest has no IPv6; use calico or flannel, or keep only IPv4 in network.podCIDRs")
	}
	if c.Calico.Encapsulation == IPIP {
		f.add("cni.calico.encapsulation", "ipip carries no IPv6; use %s or %s", VXLAN, None)
	}
	hasIPv4 := slices.ContainsFunc(network.PodCIDRs, func(p netip.Prefix) bool { return p.Addr().Is4() })
	if c.Provider == ProviderCalico && !hasIPv4 && cmp.Or(c.Calico.Encapsulation, VXLAN) == VXLAN {
		f.add("cni.calico.encapsulation", "calico turns vxlan on for IPv6 only beside an IPv4 pod range; use %s", None)
	}
}

func (f *faults) kubeProxy(proxy KubeProxy, cni CNI) {
	const field = "kubeProxy.mode"
	switch {
	case proxy.Mode == "" && !cni.KubeProxyReplacement:
		f.add(field, "without kube-proxy or cni.kubeProxyReplacement, no Service would work; use %s or %s", ModeNFTables, ModeIPTables)
	case proxy.Mode != "" && cni.KubeProxyReplacement:
		f.add(field, "cni.kubeProxyReplacement does the work of kube-proxy; use %s, or set that to false", NoKubeProxy)
	case proxy.Mode != "":
		f.choice(field, proxy.Mode, []string{ModeNFTables, ModeIPTables, ModeIPVS})
	}
}
