package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/cluster/internal/programs"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// resolve lays a machine's layers over the common settings.
func (c *Cluster) resolve(m machine) nodeconfig.Config {
	config := c.common
	config.Role, config.Name, config.Pool, config.MACs = m.role, m.name, m.pool, m.macs
	if m.role != nodeconfig.ControlPlane {
		config.Components, config.KubeProxy.Config, config.Snapshots = nodeconfig.Components{}, nil, nodeconfig.Snapshots{}
	}
	if m.role == nodeconfig.Worker && m.name == "" {
		config.RemoveAfter = m.layers[len(m.layers)-1].removeAfter
	}
	var waitForSync *bool
	for _, l := range m.layers {
		l.applyTo(&config)
		waitForSync = cmp.Or(l.waitForSync, waitForSync)
	}
	config.Time.WaitForSync = valueOr(waitForSync, len(config.Time.Servers) > 0)
	if config.CloudProvider == "none" {
		config.CloudProvider = ""
	}
	registries := map[string]nodeconfig.Registry{}
	for name, r := range m.registries() {
		registries[name] = nodeconfig.Registry{Mirrors: r.mirrorURLs()}
	}
	config.Registries = merged(nil, registries)
	if http, https := m.proxies(); http.url != "" || https.url != "" {
		config.Proxy = nodeconfig.Proxy{HTTP: http.url, HTTPS: https.url, NoProxy: c.noProxy(m, config)}
	}
	return config
}

// applyTo changes no map or list in place: other machines share them.
func (l *layer) applyTo(config *nodeconfig.Config) {
	config.Labels = merged(config.Labels, l.labels)
	for _, taint := range l.taints {
		config.Taints = append(slices.DeleteFunc(slices.Clone(config.Taints), sameTaint(taint)), taint)
	}
	config.Interfaces = replaced(config.Interfaces, l.interfaces)
	config.Network.NodeCIDRs = replaced(config.Network.NodeCIDRs, l.nodeCIDRs)
	config.Time.Servers = replaced(config.Time.Servers, l.timeServers)
	config.NodeName = cmp.Or(l.nodeName, config.NodeName)
	config.CloudProvider = cmp.Or(l.cloudProvider, config.CloudProvider)
	config.State.Size = valueOr(l.stateSize, config.State.Size)
	config.State.Encryption = unless(nodeconfig.None, cmp.Or(l.encryption, config.State.Encryption))
	config.Install.Disk = valueOr(l.installDisk, config.Install.Disk)

	kubelet := &config.Components.Kubelet
	kubelet.Args = merged(kubelet.Args, l.kubelet.Args)
	kubelet.FeatureGates = merged(kubelet.FeatureGates, l.kubelet.FeatureGates)
	kubelet.Config = programs.MergeConfig(kubelet.Config, l.kubelet.Config)
}

func merged[V any](base, over map[string]V) map[string]V {
	if len(over) == 0 {
		return base
	}
	out := make(map[string]V, len(base)+len(over))
	maps.Copy(out, base)
	maps.Copy(out, over)
	return out
}

// replaced lets an empty list clear an inherited one.
func replaced[T any](inherited, own []T) []T {
	if own == nil {
		return inherited
	}
	return append([]T(nil), own...)
}
