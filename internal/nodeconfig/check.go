package nodeconfig

import (
	"fmt"
	"slices"
	"strings"
)

// Fault is one thing wrong with a config. Field is spelled as in the cluster file, such as
// network.podCIDRs[0]. Problem gives cause and cure, and quotes no free text from the config.
type Fault struct {
	Field   string
	Problem string
}

type faults []Fault

func (f *faults) add(field, format string, args ...any) {
	*f = append(*f, Fault{Field: field, Problem: fmt.Sprintf(format, args...)})
}

const unsupported = "not supported by this release"

// Check returns all that would stop a node from coming up. imgctl and firstbootd share it, so a
// config that passes on the operator's machine passes on the node.
func (c Config) Check() []Fault {
	var f faults
	if err := CheckName(c.Cluster); err != nil {
		f.add("cluster", "%v", err)
	}
	f.choice("role", string(c.Role), []string{string(ControlPlane), string(Worker)})
	f.choice("nodeName", c.NodeName, []string{NameFromHostname, NameFromFQDN, NameFromMAC})
	f.controlPlane(c.ControlPlane, c.Network)
	f.network(c.Network)
	if c.Role == ControlPlane && len(c.ControlPlane.Peers) == 1 {
		f.amongNodes("controlPlane.peers[0]", c.ControlPlane.Peers[0], c.Network)
	}
	if c.CloudProvider != "" {
		f.choice("cloudProvider", c.CloudProvider, []string{"none", CloudExternal})
	}
	f.interfaces(c)
	f = append(f, c.CNI.Check()...)
	f.kubeProxy(c.KubeProxy, c.CNI)
	for i, server := range c.Time.Servers {
		f.host(fmt.Sprintf("time.servers[%d]", i), server)
	}
	return f
}

// Check returns the faults of the CNI settings alone, which a profile's defaults also hold.
func (c CNI) Check() []Fault {
	var f faults
	f.choice("cni.provider", c.Provider, []string{ProviderCilium, ProviderFlannel}, "calico", "canal", "kube-router", "custom", "none")
	if c.KubeProxyReplacement && c.Provider == ProviderFlannel {
		f.add("cni.kubeProxyReplacement", "flannel cannot replace kube-proxy; set it to false")
	}
	return f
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

// choice accepts the values in now. Those in later are valid settings that nothing here acts on.
func (f *faults) choice(field, value string, now []string, later ...string) {
	choices := strings.Join(now, " or ")
	switch {
	case slices.Contains(now, value):
	case slices.Contains(later, value):
		f.add(field, "%s is %s; use %s", value, unsupported, choices)
	default:
		f.add(field, "must be %s", choices)
	}
}
