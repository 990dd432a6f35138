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
			f.amongNodes(field, peer, network)
		}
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
