package programs

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"
	"time"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// kubeProxyFields holds the fields of a KubeProxyConfiguration that have rules beyond their type.
type kubeProxyFields struct {
	BindAddress, HealthzBindAddress, MetricsBindAddress string
	DetectLocalMode                                     string
	DetectLocal                                         struct{ BridgeInterface, InterfaceNamePrefix string }
	NodePortAddresses                                   []string
	FeatureGates                                        map[string]bool
	IPTables, NFTables                                  proxyBackend
	IPVS                                                struct {
		proxyBackend
		ExcludeCIDRs []string
	}
}

// KubeProxyConfig returns the sound fields, each with the JSON type that kube-proxy wants.
func (c Checker) KubeProxyConfig(fields map[string]yamlfile.Value) map[string]json.RawMessage {
	c.Field += ".config"
	config := c.object(c.Field, "", fields)
	var typed kubeProxyFields
	if json.Unmarshal(encode(config), &typed) == nil {
		c.checkProxyAddresses(typed)
		c.checkProxyRules(typed)
	}
	return config
}

func (c Checker) checkProxyAddresses(f kubeProxyFields) {
	isAddress := func(text string) bool { _, err := netip.ParseAddr(text); return text == "" || err == nil }
	if !isAddress(f.BindAddress) {
		c.Doc.Faultf(c.Field+".bindAddress", "must be an IP address, such as 0.0.0.0")
	}
	listeners := map[string]string{"healthzBindAddress": f.HealthzBindAddress, "metricsBindAddress": f.MetricsBindAddress}
	for _, name := range sortedKeys(listeners) {
		text := listeners[name]
		if _, err := netip.ParseAddrPort(text); err != nil && !isAddress(text) {
			c.Doc.Faultf(c.Field+"."+name, "must be an IP address, with or without a port, such as 0.0.0.0 or 127.0.0.1:10249")
		}
	}
	for i, text := range f.NodePortAddresses {
		if _, err := netip.ParsePrefix(text); err != nil && !slices.Equal(f.NodePortAddresses, []string{"primary"}) {
			c.Doc.Faultf(yamlfile.Index(c.Field+".nodePortAddresses", i), "must be a range such as 192.0.2.0/24, or primary as the only entry")
		}
	}
	for i, text := range f.IPVS.ExcludeCIDRs {
		if _, err := netip.ParsePrefix(text); err != nil {
			c.Doc.Faultf(yamlfile.Index(c.Field+".ipvs.excludeCIDRs", i), "must be a range such as 192.0.2.0/24")
		}
	}
}

func (c Checker) checkProxyRules(f kubeProxyFields) {
	for _, gate := range sortedKeys(f.FeatureGates) {
		if err := c.gate(gate, new(f.FeatureGates[gate])); err != nil {
			c.Doc.Faultf(yamlfile.Child(c.Field+".featureGates", gate), "%v", err)
		}
	}
	switch field := c.Field + ".detectLocalMode"; {
	case !slices.Contains([]string{"", "ClusterCIDR", "NodeCIDR", "BridgeInterface", "InterfaceNamePrefix"}, f.DetectLocalMode):
		c.Doc.Faultf(field, "must be ClusterCIDR, NodeCIDR, BridgeInterface or InterfaceNamePrefix")
	case f.DetectLocalMode == "BridgeInterface" && f.DetectLocal.BridgeInterface == "":
		c.Doc.Faultf(field, "needs the bridge's name; set detectLocal.bridgeInterface")
	case f.DetectLocalMode == "InterfaceNamePrefix" && f.DetectLocal.InterfaceNamePrefix == "":
		c.Doc.Faultf(field, "needs the prefix; set detectLocal.interfaceNamePrefix")
	}
	c.checkProxyBackend(c.Field+".iptables", f.IPTables)
	c.checkProxyBackend(c.Field+".nftables", f.NFTables)
	c.checkProxyBackend(c.Field+".ipvs", f.IPVS.proxyBackend)
}

type proxyBackend struct {
	MasqueradeBit             int
	SyncPeriod, MinSyncPeriod string
}

func (c Checker) checkProxyBackend(field string, b proxyBackend) {
	if b.MasqueradeBit < 0 || b.MasqueradeBit > 31 {
		c.Doc.Faultf(field+".masqueradeBit", "must be from 0 to 31")
	}
	// kube-proxy takes zero for unset.
	period := func(text string, fallback time.Duration) time.Duration {
		d, _ := time.ParseDuration(text)
		return cmp.Or(d, fallback)
	}
	if least, most := period(b.MinSyncPeriod, time.Second), period(b.SyncPeriod, 30*time.Second); least < 0 || least > most {
		c.Doc.Faultf(field, "minSyncPeriod, %s, must be from 0s to syncPeriod, %s; change one of them", least, most)
	}
}
