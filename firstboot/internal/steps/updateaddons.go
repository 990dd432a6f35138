package steps

import (
	"context"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/addons"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

const (
	kubeProxyPath       = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
	kubeProxyConfigPath = "/api/v1/namespaces/kube-system/configmaps/kube-proxy"
)

// updateAddons brings what the cluster runs into line with this control plane's settings and image.
func (n *Node) updateAddons(ctx context.Context, change state.Change) error {
	node, err := n.describe()
	if err != nil {
		return err
	}
	// A step that is tried again must still wait for what its first try changed.
	if n.untouchedBy != change.ID {
		if n.untouched, err = n.workloads(ctx); err != nil {
			return err
		}
		n.untouchedBy = change.ID
	}
	n.Progress.Detail("add-ons")
	var dns kube.Template
	dns.Spec.Containers = []kube.Container{{Name: "coredns", Image: n.Image.Containers["coredns"].Reference()}}
	for _, work := range []func() error{
		func() error { return n.runPhase(ctx, phase{command: "upload-config all"}) },
		// kubeadm's own phase would try to migrate the Corefile, and does not know our image's tag.
		func() error { return ignoreMissing(n.api().EditTemplate(ctx, kube.CoreDNSPath, dns)) },
		func() error { return n.updateKubeProxy(ctx) },
		func() error { return n.updateOwnAddons(ctx, node) },
		func() error { return n.awaitRollouts(ctx, change) },
		// Services are without a server for no moment: the pod network has taken over by now.
		func() error { return n.removeKubeProxy(ctx) },
	} {
		if err := work(); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) updateOwnAddons(ctx context.Context, node manifests.Node) error {
	network, err := manifests.NetworkAddon(node)
	if err == nil && n.Config.CNI.Unmanaged {
		err = n.installer().HandOver(ctx, network.Name)
	}
	if err != nil {
		return err
	}
	others, err := manifests.Addons(node)
	if err != nil {
		return err
	}
	return n.installer().Update(ctx, append([]manifests.Addon{network}, others...))
}

func (n *Node) kubeProxyDigest() string {
	return n.clusterDigest(n.Config.KubeProxy, n.Config.LoadBalancer.AnswersARP(), n.Image.Containers["kube-proxy"])
}

func (n *Node) updateKubeProxy(ctx context.Context) error {
	if n.Config.KubeProxy.Mode == "" {
		return nil
	}
	return n.installer().WhenChanged(ctx, addons.KubeProxy, n.kubeProxyDigest(), func() error {
		if err := n.runPhase(ctx, kubeProxyPhase); err != nil {
			return err
		}
		// kube-proxy reads its config only when it starts.
		return n.api().Roll(ctx, kubeProxyPath, n.kubeProxyDigest())
	})
}

func (n *Node) removeKubeProxy(ctx context.Context) error {
	if n.Config.KubeProxy.Mode != "" {
		return nil
	}
	return n.installer().WhenChanged(ctx, addons.KubeProxy, n.kubeProxyDigest(), func() error {
		if err := n.api().Delete(ctx, kubeProxyPath); err != nil {
			return err
		}
		return n.api().Delete(ctx, kubeProxyConfigPath)
	})
}

func (n *Node) requireNoKubeProxy(nodeapi.ChangeOrder) error {
	if n.Config.KubeProxy.Mode != "" {
		return refuse("this node's settings still have kube-proxy; run `imgctl apply`")
	}
	return nil
}

// removeKubeProxyRules runs the baked kube-proxy once. An image without it has left no rules since it booted.
func (n *Node) removeKubeProxyRules(ctx context.Context, _ state.Change) (sequel, error) {
	image, baked := n.Image.Containers["kube-proxy"]
	if !baked {
		return goOn, nil
	}
	if err := n.stopPods(ctx, "kube-system", "k8s-app=kube-proxy"); err != nil {
		return goOn, err
	}
	_, err := n.System.Run(ctx, "ctr", "--namespace", "k8s.io", "run", "--rm", "--privileged", "--net-host", "--snapshotter", "erofs", "--runc-binary", "/usr/bin/crun",
		// kube-proxy skips IPVS unless its modprobe finds the module.
		"--mount", "type=bind,src=/usr/lib/modules,dst=/lib/modules,options=rbind:ro",
		image.Reference(), "kube-proxy-cleanup-"+n.Store.Get().Change.ID, "/usr/local/bin/kube-proxy", "--cleanup")
	return goOn, err
}

func (n *Node) workloads(ctx context.Context) (map[string]kube.Workload, error) {
	all, err := n.api().Workloads(ctx, "kube-system")
	if namespace := manifests.Network(n.Config).Namespace; err == nil && namespace != "" && namespace != "kube-system" {
		var more map[string]kube.Workload
		more, err = n.api().Workloads(ctx, namespace)
		maps.Copy(all, more)
	}
	return all, err
}

// awaitRollouts waits for the workloads that have changed, or that an earlier order left half updated.
func (n *Node) awaitRollouts(ctx context.Context, change state.Change) error {
	return n.Progress.AwaitPeers(ctx, change.Limit, func() (string, error) {
		now, err := n.workloads(ctx)
		if err != nil {
			return "", err
		}
		for _, path := range slices.Sorted(maps.Keys(now)) {
			w := now[path]
			halfUpdated := w.Status.UpdatedNumberScheduled < w.Status.DesiredNumberScheduled
			if behind := w.Behind(); behind != "" && (halfUpdated || w.Metadata.Generation != n.untouched[path].Metadata.Generation) {
				return behind, n.tend(ctx)
			}
		}
		return "", nil
	})
}
