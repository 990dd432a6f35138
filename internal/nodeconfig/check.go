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
	f.optional("state.encryption", c.State.Encryption, None, EncryptWithTPM)
	if c.CloudProvider != "" {
		f.choice("cloudProvider", c.CloudProvider, []string{"none", CloudExternal})
	}
	f.interfaces(c)
	f.cni(c.CNI, c.Network)
	f.kubeProxy(c.KubeProxy, c.CNI)
	f.vipHolder(c)
	f.loadBalancer(c)
	f.bgp(c)
	for i, server := range c.Time.Servers {
		f.host(fmt.Sprintf("time.servers[%d]", i), server)
	}
	return f
}

func (f *faults) choice(field, value string, choices []string) {
	if !slices.Contains(choices, value) {
		f.add(field, "must be %s", strings.Join(choices, " or "))
	}
}

// optional is choice for a setting whose default, the first choice, is stored as nothing.
func (f *faults) optional(field, value string, choices ...string) {
	if value != "" {
		f.choice(field, value, choices)
	}
}
