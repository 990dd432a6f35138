package nodeconfig

import (
	"fmt"
	"slices"
	"strings"
)

const needsPeers = "needs controlPlane.peers or controlPlane.discovery, or every machine behind it would found a cluster of its own; " +
	"list each control plane's address or DNS name in peers"

func (f *faults) controlPlane(c ControlPlaneSettings, network Network) {
	f.nodeAccess(c)
	f.discovery(c)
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
		if c.unlisted() {
			f.add("controlPlane.endpoint", needsPeers)
		}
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

func (c ControlPlaneSettings) unlisted() bool { return len(c.Peers) == 0 && c.Discovery == Discovery{} }

func (f *faults) nodeAccess(c ControlPlaneSettings) {
	const field = "controlPlane.nodeAccess"
	f.choice(field, c.NodeAccess, []string{AccessLocal, AccessEndpoint, AccessDirect})
	switch {
	case c.NodeAccess == AccessEndpoint && c.Endpoint == "":
		f.add(field, "endpoint needs controlPlane.endpoint; set that to your load balancer's HOST:PORT, or use local")
	case c.NodeAccess == AccessDirect && len(c.Peers) != 1:
		f.add(field, "direct needs exactly one entry in controlPlane.peers, and there are %d; list one, or use local", len(c.Peers))
	}
}

func (f *faults) discovery(c ControlPlaneSettings) {
	const field = "controlPlane.discovery"
	if c.Discovery == (Discovery{}) {
		return
	}
	if len(c.Peers) > 0 {
		f.add(field, "controlPlane.peers names the control planes too; keep one of the two")
	}
	if !isDNSName(c.Discovery.DNS) {
		f.add(field+".dns", "must be a lower-case DNS name that has each control plane's address, such as cp.example.com; addresses go in controlPlane.peers")
	}
	if c.Discovery.Count < 1 {
		f.add(field+".count", "must be the number of control planes, such as 3; they found a cluster only once the name has that many addresses")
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
	if c.unlisted() {
		f.add(field, needsPeers)
	}
	if slices.Contains(c.Peers, vip) {
		f.add(field, "%s is also in controlPlane.peers; choose an address that no machine has as its own", vip)
	}
}
