package cluster

import (
	"net"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// scopes returns a machine for each set of layers. Those without a name are workers, whose
// settings need not suit a control plane.
func (c *Cluster) scopes() []machine {
	scopes := []machine{{role: nodeconfig.Worker, layers: []*layer{c.top}}}
	for _, name := range sortedKeys(c.pools) {
		scopes = append(scopes, machine{role: nodeconfig.Worker, pool: name, layers: []*layer{c.top, c.pools[name]}})
	}
	return append(scopes, c.nodes...)
}

// checkScopes checks what shows only once a machine's layers are merged.
func (l loader) checkScopes() {
	for _, m := range l.scopes() {
		config := l.resolve(m)
		for _, fault := range config.Check() {
			l.doc.Faultf(l.blame(m, fault.Field), "%s", fault.Problem)
		}
		l.checkPrograms(m, config)
		l.checkServingCertificate(m, config)
		l.checkOnLink(m, config)
		l.checkProxyLogin(m)
		l.checkRegistryLogins(m)
		l.checkButane(m, config)
	}
}

func (l loader) checkServingCertificate(m machine, config nodeconfig.Config) {
	setting := config.Components.Kubelet.SelfSignedBy()
	if setting == "" {
		return
	}
	field := l.blame(m, "components.kubelet."+setting)
	if l.top.kubelet.SelfSignedBy() == "" && m.role == nodeconfig.Worker {
		l.doc.Warnf(field, "the API server verifies kubelets, so logs and exec would fail here; set it for the whole cluster")
	}
	if config.Addons.MetricsServer {
		l.doc.Faultf(field, "metrics-server verifies kubelets, and would refuse this one's certificate; remove it, or addons.metricsServer")
	}
}

// checkPodRanges refuses a range that has no share for some of the nodes.
func (l loader) checkPodRanges() {
	network := l.common.Network
	for _, pods := range network.PodCIDRs {
		share := network.PodMaskSize.OrDefault().IPv6
		if pods.Addr().Is4() {
			share = network.PodMaskSize.OrDefault().IPv4
		}
		nodes := max(len(l.nodes), l.common.ControlPlane.Size())
		if bits := share - pods.Bits(); pods.IsValid() && bits >= 0 && bits <= 16 && nodes > 1<<bits {
			l.doc.Faultf("network.podCIDRs", "%s has a /%d for only %d of the %d nodes; widen it, or change network.podMaskSize", pods, share, 1<<bits, nodes)
		}
	}
}

// blame turns a field of a machine's config into the field of the layer that set it.
func (l loader) blame(m machine, field string) string {
	if field == "cluster" {
		return "name"
	}
	// That a layer has one of these sections does not say that it set the field.
	sections := []string{"", "network", "time", "components.kubelet.config"}
	for f := field; !slices.Contains(sections, f); f = f[:max(strings.LastIndexAny(f, ".["), 0)] {
		for _, own := range slices.Backward(m.layers) {
			if l.doc.Has(own.prefix + f) {
				return own.prefix + field
			}
		}
	}
	return field
}

func (l loader) warn() {
	settings := l.common.ControlPlane
	if size := settings.Size(); size > 0 && size%2 == 0 {
		field := "controlPlane.discovery.count"
		if l.doc.Has("controlPlane.peers[0]") {
			field = "controlPlane.peers"
		} else if len(settings.Peers) > 0 {
			field = "nodes"
		}
		l.doc.Warnf(field, "etcd needs a majority, so %d control planes survive no more failures than %d; use an odd number", size, size-1)
	}
	name, port, _ := net.SplitHostPort(settings.Endpoint)
	if settings.NodeAccess == nodeconfig.AccessEndpoint && port != "6443" && slices.Contains(settings.Peers, host(name)) {
		l.doc.Warnf("controlPlane.endpoint", "names a control plane, whose API server listens only on port 6443; use that port, or have something forward this one")
	}
}
