package manifests

import (
	"maps"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// patchSuffix sorts a generated patch after the baked one of its target, so that it wins.
const patchSuffix = "_node"

// staticPod is a component of the control plane, with the user's settings and our requests.
type staticPod struct {
	nodeconfig.Component
	name, cpu, memory string
}

func staticPods(config nodeconfig.Config) []staticPod {
	return []staticPod{
		{config.Components.Etcd, "etcd", "100m", "128Mi"},
		{config.Components.APIServer, "kube-apiserver", "250m", "512Mi"},
		{config.Components.ControllerManager, "kube-controller-manager", "200m", "128Mi"},
		{config.Components.Scheduler, "kube-scheduler", "100m", "64Mi"},
	}
}

// patchFiles returns the baked patches and the control plane's own, as kubeadm reads one folder.
func patchFiles(n Node) ([]File, error) {
	var files []File
	for _, name := range slices.Sorted(maps.Keys(n.BasePatches)) {
		files = append(files, File{Path: path.Join(PatchesDir, name), Mode: 0o600, Data: n.BasePatches[name]})
	}
	for _, pod := range staticPods(n.Config) {
		patch, err := yamlFile(path.Join(PatchesDir, pod.name+patchSuffix+".yaml"), pod.patch(n))
		if err != nil {
			return nil, err
		}
		files = append(files, patch...)
	}
	dns, err := coreDNSPatches(n.Config)
	return append(files, dns...), err
}

// patch holds what kubeadm's config cannot say, or must not: that is uploaded to a ConfigMap.
func (p staticPod) patch(n Node) podPatch {
	c := podContainer{Name: p.name, Resources: nodeconfig.Resources{Requests: p.requests(), Limits: p.Resources.Limits}}
	if p.UseProxy {
		// The components dial each other at the node's addresses, which the shared list may lack.
		config := n.Config
		config.Proxy.NoProxy = slices.Clone(config.Proxy.NoProxy)
		for _, addr := range n.Addresses {
			if !slices.Contains(config.Proxy.NoProxy, addr.String()) {
				config.Proxy.NoProxy = append(config.Proxy.NoProxy, addr.String())
			}
		}
		for _, variable := range ProxyEnv(config, n.Secrets) {
			c.Env = append(c.Env, env(variable.Name, variable.Value))
		}
	}
	spec := podSpec{Containers: []podContainer{c}}
	// kubeadm has extraVolumes for the others.
	if p.name == "etcd" {
		spec.mount(fileMounts(p.Files)...)
	}
	return podPatch{Metadata: objectMeta{Annotations: p.mountedDigest(n)}, Spec: spec}
}

// mountedDigest makes the pod's manifest change with the files that it mounts, which restarts it.
func (p staticPod) mountedDigest(n Node) map[string]string {
	var contents [][]byte
	for _, path := range p.Files {
		contents = append(contents, n.Secrets.Files[path])
	}
	// These two mount the host's CA bundle.
	if p.name == "kube-apiserver" || p.name == "kube-controller-manager" {
		for _, ca := range n.Config.TrustedCAs {
			contents = append(contents, []byte(ca))
		}
	}
	if len(contents) == 0 {
		return nil
	}
	return map[string]string{"imgctl/files": digest(contents)}
}

// requests lowers a default to the user's limit, since a pod that asks for more never starts.
func (p staticPod) requests() map[string]string {
	requests := map[string]string{"cpu": p.cpu, "memory": p.memory}
	for name, request := range requests {
		limit, err := resource.ParseQuantity(p.Resources.Limits[name])
		if err == nil && limit.Cmp(resource.MustParse(request)) < 0 {
			requests[name] = p.Resources.Limits[name]
		}
	}
	maps.Copy(requests, p.Resources.Requests)
	return requests
}

// addonTolerations lets CoreDNS and other add-ons run on the founding node, which may be the
// only one, whatever its taints.
func addonTolerations(config nodeconfig.Config) []toleration {
	var tolerations []toleration
	for _, t := range config.Taints {
		tolerations = append(tolerations, toleration{Key: t.Key, Operator: "Exists", Effect: t.Effect})
	}
	if config.CloudProvider == nodeconfig.CloudExternal {
		tolerations = append(tolerations, toleration{Key: UninitializedTaint, Operator: "Exists"})
	}
	return tolerations
}
