package manifests

import (
	"slices"
	"strings"
)

// kubeVIPAllocator gives Services the addresses that kube-vip announces.
const kubeVIPAllocator = "kube-vip-cloud-provider"

func fillKubeVIPServices(a *Addon, n Node) error {
	return a.addObjects(slices.Concat(kubeVIPAllocation(n), kubeVIPAnnouncers(n))...)
}

func kubeVIPAllocation(n Node) []any {
	var ranges []string
	for _, pool := range n.Config.LoadBalancer.Addresses {
		ranges = append(ranges, pool.First.String()+"-"+pool.Last.String())
	}
	c := bakedContainer(n, kubeVIPAllocator, kubeVIPAllocator)
	// The default name of its Lease is that of a cloud's own controller.
	c.Command = []string{"/" + kubeVIPAllocator, "--leader-elect-resource-name=" + kubeVIPAllocator}
	return append(
		withRights("Deployment", kubeVIPAllocator, podSpec{Containers: []podContainer{c}, Tolerations: controllerTolerations(n.Config)},
			rule("", "services services/status", "get list watch update patch"),
			rule("", "nodes configmaps", "get list watch"),
			rule("", "events", "create update patch"),
			rule("coordination.k8s.io", "leases", "get create update")),
		newConfigMap(inSystem("kubevip"), map[string]string{"range-global": strings.Join(ranges, ",")}))
}

// kubeVIPAnnouncers run on every node, beside any kube-vip that holds the control plane's VIP.
func kubeVIPAnnouncers(n Node) (objects []any) {
	const name = "kube-vip-services"
	bgp := n.Config.LoadBalancer.BGP
	c := kubeVIPContainer(n, bgp, append(apiEnv(n.Config), env("svc_enable", "true"), env("prometheus_server", "localhost:2113"))...)
	// It would take the link with the default route, and stop if there is none.
	c.Env = append(c.Env, env("vip_interface", "lo"))
	if bgp {
		objects = append(objects, secret{typeMeta: typeMeta{"v1", "Secret"}, Metadata: inSystem(name), Data: map[string][]byte{"peers": []byte(kubeVIPPeers(n))}})
		c.Env = append(c.Env, envVar{Name: "bgp_peers", ValueFrom: envSource{Secret: keyRef{name, "peers"}}})
	} else {
		c.Env = append(c.Env, env("svc_election", "true"), env("vip_servicesinterface", "auto"))
	}
	pod := podSpec{PriorityClassName: "system-node-critical", HostNetwork: true, Tolerations: everywhere, Containers: []podContainer{c}}
	return append(objects, withRights("DaemonSet", name, pod,
		rule("", "services services/status", "get list watch update"),
		rule("", "nodes pods endpoints", "get list watch"),
		rule("discovery.k8s.io", "endpointslices", "get list watch"),
		rule("networking.k8s.io", "servicecidrs", "get list watch"),
		rule("coordination.k8s.io", "leases", "get list watch create update"))...)
}

func rule(group, resources, verbs string) policyRule {
	return policyRule{APIGroups: []string{group}, Resources: strings.Fields(resources), Verbs: strings.Fields(verbs)}
}

// withRights returns a workload, and an account of its own that has rules across the cluster.
func withRights(kind, name string, pod podSpec, rules ...policyRule) []any {
	meta, global := inSystem(name), objectMeta{Name: "imgctl:" + name}
	meta.Labels, pod.ServiceAccountName = map[string]string{"app.kubernetes.io/name": name}, name
	return []any{
		serviceAccount{typeMeta{"v1", "ServiceAccount"}, meta},
		role{typeMeta{rbacGroup + "/v1", "ClusterRole"}, global, rules},
		roleBinding{
			typeMeta: typeMeta{rbacGroup + "/v1", "ClusterRoleBinding"}, Metadata: global,
			RoleRef:  reference{APIGroup: rbacGroup, Kind: "ClusterRole", Name: global.Name},
			Subjects: []reference{{Kind: "ServiceAccount", Name: name, Namespace: meta.Namespace}},
		},
		workload(kind, meta, pod),
	}
}
