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
	for i, server := range c.Time.Servers {
		f.host(fmt.Sprintf("time.servers[%d]", i), server)
	}
	return f
}

// Check returns the faults of the CNI settings alone, which a profile's defaults also hold.
func (c CNI) Check() []Fault {
	var f faults
	f.choice("cni.provider", c.Provider, []string{ProviderCilium}, "flannel", "calico", "canal", "kube-router", "custom", "none")
	if !c.KubeProxyReplacement {
		f.add("cni.kubeProxyReplacement", "running kube-proxy is %s; set it to true", unsupported)
	}
	return f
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

func (f *faults) controlPlane(c ControlPlaneSettings, network Network) {
	f.choice("controlPlane.nodeAccess", c.NodeAccess, []string{AccessLocal}, "endpoint", "direct")

	if c.Endpoint != "" && len(c.Peers) == 0 {
		f.add("controlPlane.endpoint", "needs controlPlane.peers, or every machine behind it would found a cluster of its own; "+
			"list the control plane's address or DNS name there")
	}
	for i, peer := range c.Peers {
		field := fmt.Sprintf("controlPlane.peers[%d]", i)
		if f.host(field, peer) {
			f.outsideCluster(field, peer, network)
			f.inFamilies(field, peer, network)
		}
		if first := slices.Index(c.Peers, peer); first < i {
			f.add(field, "repeats entry %d; list each control plane once", first)
		}
	}
	if c.VIP.IsValid() {
		f.vip(c, network)
	}
	if c.Endpoint != "" {
		if host, ok := f.endpoint("controlPlane.endpoint", c.Endpoint); ok {
			f.outsideCluster("controlPlane.endpoint", host, network)
		}
	}
	for i, name := range c.ExtraSANs {
		if domain, wildcard := strings.CutPrefix(name, "*."); !wildcard || !isDNSName(domain) {
			f.host(fmt.Sprintf("controlPlane.extraSANs[%d]", i), name)
		}
	}
}

func (f *faults) vip(c ControlPlaneSettings, network Network) {
	const field = "controlPlane.vip.address"
	vip := c.VIP.String()
	if !f.host(field, vip) {
		return
	}
	f.outsideCluster(field, vip, network)
	f.inFamilies(field, vip, network)
	if len(c.Peers) == 0 {
		f.add(field, "needs controlPlane.peers, or every machine behind it would found a cluster of its own; list the control planes there")
	}
	if slices.Contains(c.Peers, vip) {
		f.add(field, "%s is also in controlPlane.peers; choose an address that no machine has as its own", vip)
	}
}
