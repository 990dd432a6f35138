package manifests

import (
	"maps"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// NodeLabels returns the node's labels that a kubelet may not give itself, such as
// node-role.kubernetes.io/storage. A control plane must set them once the Node exists.
func NodeLabels(config nodeconfig.Config) map[string]string {
	labels := maps.Clone(config.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return kubeletMaySet(key) })
	return labels
}

// kubeletMaySet follows the NodeRestriction admission plugin. A kubelet exits on any other label.
func kubeletMaySet(key string) bool {
	prefix, _, qualified := strings.Cut(key, "/")
	within := func(domain string) bool { return prefix == domain || strings.HasSuffix(prefix, "."+domain) }
	if !qualified || !within("kubernetes.io") && !within("k8s.io") {
		return true
	}
	return within("kubelet.kubernetes.io") || within("node.kubernetes.io") || slices.Contains([]string{
		"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch",
		"topology.kubernetes.io/zone", "topology.kubernetes.io/region",
		"failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region",
		"beta.kubernetes.io/instance-type", "beta.kubernetes.io/os", "beta.kubernetes.io/arch",
	}, key)
}
