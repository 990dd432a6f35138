package steps

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

const (
	bootIDPath = "/proc/sys/kernel/random/boot_id"
	readyLimit = 10 * time.Minute
)

// ready publishes what tools need to know of the node, and waits until Kubernetes calls it Ready
// and can reach its kubelet.
func (n *Node) ready(ctx context.Context) error {
	bootID, err := n.Root.ReadFile(bootIDPath)
	if err != nil {
		return err
	}
	if err := n.awaitRegistration(ctx); err != nil {
		return err
	}
	annotations := map[string]string{nodeapi.MachineAnnotation: n.Store.Get().MachineID}
	if revision := n.Store.Get().Revision; revision != "" {
		annotations[nodeapi.RevisionAnnotation] = revision
	}
	if probe, ok := n.Image.Containers["probe"]; ok {
		annotations[nodeapi.ProbeImageAnnotation] = probe.Reference()
	}
	if err := n.api.Mark(ctx, n.nodePath(), manifests.NodeLabels(n.Config), annotations); err != nil {
		return err
	}
	if err := n.countControlPlanes(ctx); err != nil {
		return err
	}
	err = n.awaitKubelet(ctx, readyLimit, func() string {
		node, err := kube.Get[kube.Node](ctx, n.api, n.nodePath())
		if err != nil {
			return "the API server: " + err.Error()
		}
		reason := node.NotReady(strings.TrimSpace(string(bootID)))
		if reason == "" {
			return ""
		}
		if trouble := n.ciliumTrouble(ctx); trouble != "" {
			return "Cilium: " + trouble
		}
		return "the node to be Ready: " + reason
	})
	if err == nil {
		err = n.awaitServingCert(ctx)
	}
	// Cilium has just written its plugin and the plugin's config, and the kubelet its key.
	n.System.Sync()
	return err
}

// ciliumTrouble says what holds Cilium's pods on this node back, which is what Ready mostly waits for.
func (n *Node) ciliumTrouble(ctx context.Context) string {
	query := url.Values{
		"labelSelector":   {"app.kubernetes.io/part-of=cilium"},
		"fieldSelector":   {"spec.nodeName=" + n.Store.Get().Name},
		"resourceVersion": {"0"},
	}
	pods, err := kube.Get[kube.List[kube.Pod]](ctx, n.api, "/api/v1/namespaces/kube-system/pods?"+query.Encode())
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
