package cluster

import (
	"net/netip"
	"time"

	"github.com/imgctl/imgctl/cluster/internal/programs"
	"github.com/imgctl/imgctl/cluster/internal/provision"
	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// layer holds what the top of the file, a pool or a node sets, checked by itself.
// A nil or empty value is inherited.
type layer struct {
	// prefix leads to the layer's fields, such as "nodes[0].".
	prefix        string
	labels        map[string]string
	taints        []nodeconfig.Taint
	interfaces    []nodeconfig.Interface
	nodeCIDRs     []netip.Prefix
	nodeName      string
	cloudProvider string
	proxy         proxyLayer
	registries    map[string]registry
	timeServers   []string
	waitForSync   *bool
	kubelet       nodeconfig.Kubelet
	stateSize     *int64
	encryption    string
	butane        []*provision.Source
	removeAfter   time.Duration
	installDisk   *nodeconfig.DiskSelector
	// emptyDisk is set by `disk: {}`.
	emptyDisk bool
}

func (l loader) layer(prefix string, g group) *layer {
	own := &layer{
		prefix:        prefix,
		labels:        l.labels(prefix+"labels", g.Labels),
		taints:        l.taints(prefix+"taints", g.Taints),
		interfaces:    l.interfaces(prefix+"interfaces", g.Interfaces),
		nodeCIDRs:     g.Network.NodeCIDRs,
		nodeName:      g.NodeName,
		cloudProvider: g.CloudProvider,
		proxy:         l.proxy(prefix+"proxy", g.overridable),
		registries:    l.registries(prefix+"registries", g.Registries),
		timeServers:   l.timeServers(prefix+"time.servers", g.Time.Servers),
		waitForSync:   g.Time.WaitForSync,
		kubelet:       l.kubelet(prefix+"components.kubelet", g.Components),
		stateSize:     l.stateSize(prefix+"state.size", g.State.Size),
		encryption:    g.State.Encryption,
		installDisk:   l.diskSelector(prefix+diskKey, g.Install.Disk),
	}
	own.emptyDisk = g.Install.Disk != nil && own.installDisk == nil
	l.checkNodeCIDRs(prefix+"network.nodeCIDRs", own.nodeCIDRs)
	for i, ref := range g.Butane {
		own.butane = append(own.butane, l.butane(yamlfile.Index(prefix+"butane", i), ref)...)
	}
	return own
}

func (l loader) kubelet(field string, c nodeComponents) nodeconfig.Kubelet {
	k := c.Kubelet
	if len(k.Args)+len(k.FeatureGates)+len(k.Config) == 0 || l.catalog() == nil {
		return nodeconfig.Kubelet{}
	}
	checker := programs.Checker{Doc: l.doc, Field: field, Name: programs.Kubelet, Accepts: l.catalog().Programs[programs.Kubelet]}
	return nodeconfig.Kubelet{Flags: checker.Flags(k.Args, k.FeatureGates), Config: checker.KubeletConfig(k.Config)}
}

// stateSize returns 0 for the rest of the disk.
func (l loader) stateSize(field, text string) *int64 {
	switch text {
	case "":
		return nil
	case "all":
		return new(int64)
	}
	size, err := yamlfile.ParseSize(text)
	if err != nil {
		l.doc.Faultf(field, "%v, or all", err)
	} else if int64(size) < disk.MinStateSize {
		l.doc.Faultf(field, "is too small for etcd, logs and images; give it %s or more", yamlfile.Size(disk.MinStateSize))
	}
	return new(int64(size))
}
