package kube

import (
	"context"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// cordonAnnotation tells a cordon that an upgrade has set from an administrator's, which stays.
const cordonAnnotation = "imgctl/cordoned"

type taint struct {
	nodeconfig.Taint
	TimeAdded string `json:"timeAdded,omitempty"`
}

// nodePatch removes the labels and annotations whose value is nil.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec nodeSpec `json:"spec"`
}

type nodeSpec struct {
	Unschedulable bool    `json:"unschedulable"`
	Taints        []taint `json:"taints"`
}

func (c *Client) editNode(ctx context.Context, name string, edit func(Node, *nodePatch)) error {
	node, err := Get[Node](ctx, c, NodesPath+"/"+name)
	if err != nil {
		return err
	}
	patch := nodePatch{Spec: node.Spec}
	patch.Metadata.ResourceVersion = node.Metadata.ResourceVersion
	edit(node, &patch)
	return c.merge(ctx, NodesPath+"/"+name, patch)
}

// Remark takes a Node from one set of labels and taints to another. It leaves alone what the two share or lack.
func (c *Client) Remark(ctx context.Context, name string, from, to nodeapi.Marks) error {
	return c.editNode(ctx, name, func(_ Node, patch *nodePatch) {
		patch.Metadata.Labels = map[string]*string{}
		for key := range from.Labels {
			patch.Metadata.Labels[key] = nil
		}
		for key, value := range to.Labels {
			patch.Metadata.Labels[key] = &value
		}
		for _, t := range slices.Concat(from.Taints, to.Taints) {
			wanted := slices.Contains(to.Taints, t)
			if wanted && slices.Contains(from.Taints, t) {
				continue
			}
			patch.Spec.Taints = slices.DeleteFunc(patch.Spec.Taints, func(has taint) bool { return has.Key == t.Key && has.Effect == t.Effect })
			if wanted {
				patch.Spec.Taints = append(patch.Spec.Taints, taint{Taint: t})
			}
		}
	})
}

// CordonForAWhile is Cordon for a node that comes back.
func (c *Client) CordonForAWhile(ctx context.Context, name string) error {
	return c.editNode(ctx, name, func(node Node, patch *nodePatch) {
		if !node.Spec.Unschedulable {
			patch.Spec.Unschedulable, patch.Metadata.Annotations = true, map[string]*string{cordonAnnotation: new("true")}
		}
	})
}

// Uncordon undoes CordonForAWhile.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	return c.editNode(ctx, name, func(node Node, patch *nodePatch) {
		if node.Metadata.Annotations[cordonAnnotation] != "" {
			patch.Spec.Unschedulable, patch.Metadata.Annotations = false, map[string]*string{cordonAnnotation: nil}
		}
	})
}

// TakesPodsOf reports whether the scheduler would put another node's pods on this one, were it up. Those
// tolerate their own node's taints. A cordon that lasts only for an upgrade does not count, and nor do
// the taints by which Kubernetes and Cilium mark a passing state.
func (n Node) TakesPodsOf(other Node) bool {
	closed := slices.ContainsFunc(n.Spec.Taints, func(t taint) bool {
		shared := slices.ContainsFunc(other.Spec.Taints, func(o taint) bool { return o.Taint == t.Taint })
		return t.Effect != "PreferNoSchedule" && !strings.HasPrefix(t.Key, "node.") && (!shared || t.Key == ControlPlaneLabel)
	})
	return !closed && (!n.Spec.Unschedulable || n.Metadata.Annotations[cordonAnnotation] != "")
}
