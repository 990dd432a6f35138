package steps

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const (
	bootIDPath    = "/proc/sys/kernel/random/boot_id"
	registerLimit = 5 * time.Minute
	readyLimit    = 10 * time.Minute
)

// ready publishes what tools need to know of the node, and waits until Kubernetes calls it Ready
// and can reach its kubelet.
func (n *Node) ready(ctx context.Context) error {
	if err := n.enrol(ctx); err != nil {
		return err
	}
	err := n.awaitKubelet(ctx, readyLimit, func() string {
		node, err := kube.Get[kube.Node](ctx, n.api(), n.nodePath())
		if err != nil {
			return "the API server: " + err.Error()
		}
		reason := node.NotReady(n.bootID())
		if reason == "" {
			return ""
		}
		if trouble := n.networkTrouble(ctx); trouble != "" {
			return "the pod network: " + trouble
		}
		return "the node to be Ready: " + reason
	})
	if err == nil {
		err = n.awaitServingCert(ctx)
	}
	// The pod network has just written its plugin and the plugin's config, and the kubelet its key.
	n.System.Sync()
	return err
}

// enrol waits for the Node, and records a control plane in its cluster. That is what lets others join the founder.
func (n *Node) enrol(ctx context.Context) error {
	if err := n.awaitRegistration(ctx); err != nil || n.isWorker() {
		return err
	}
	if err := n.Control.Register(ctx, n.joinRequest()); err != nil {
		return err
	}
	n.forgotten.Store(false)
	if err := n.Refresh(ctx); err != nil {
		return err
	}
	return n.countControlPlanes(ctx)
}

func (n *Node) awaitRegistration(ctx context.Context) error {
	return n.awaitKubelet(ctx, registerLimit, func() string {
		if _, err := kube.Get[kube.Node](ctx, n.api(), n.nodePath()); err != nil {
			return "the kubelet to register the node: " + err.Error()
		}
		return ""
	})
}

// networkTrouble says what holds the pod network's pods on this node back, which is what Ready mostly waits for.
func (n *Node) networkTrouble(ctx context.Context) string {
	if n.Config.CNI.Provider == nodeconfig.ProviderNone {
		return "with cni.provider: none, it is yours to install"
	}
	release := manifests.Network(n.Config)
	if release.PodLabel == "" {
		return ""
	}
	query := url.Values{
		"labelSelector":   {release.PodLabel},
		"fieldSelector":   {"spec.nodeName=" + n.Store.Get().Name},
		"resourceVersion": {"0"},
	}
	pods, err := kube.Get[kube.List[kube.Pod]](ctx, n.api(), "/api/v1/namespaces/"+release.Namespace+"/pods?"+query.Encode())
	if err != nil {
		return ""
	}
	if len(pods.Items) == 0 {
		return "its pods are not scheduled yet"
	}
	var troubles []string
	for _, pod := range pods.Items {
		if trouble := pod.Trouble(); trouble != "" {
			troubles = append(troubles, trouble)
		}
	}
	return strings.Join(troubles, "; ")
}
