package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
)

const mirrorAnnotation = "kubernetes.io/config.mirror"

// Tenant is a pod that must leave before its node does.
type Tenant struct {
	Namespace, Name, UID string
	// Leaving means that it has been told to stop.
	Leaving bool
	// Bare means that no controller would start another in its place.
	Bare bool
}

func (t Tenant) String() string { return t.Namespace + "/" + t.Name }

type owner struct {
	Kind       string
	Controller bool
}

type placedPod struct {
	Metadata struct {
		Metadata
		OwnerReferences   []owner
		DeletionTimestamp string
	}
	Status struct{ Phase string }
}

// stays reports whether the pod has ended, or would only be put back on the same node.
func (p placedPod) stays() bool {
	_, mirror := p.Metadata.Annotations[mirrorAnnotation]
	return mirror || p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" ||
		slices.Contains(p.Metadata.OwnerReferences, owner{Kind: "DaemonSet", Controller: true})
}

// Tenants returns the pods that run on a node, apart from static ones and those of DaemonSets.
func (c *Client) Tenants(ctx context.Context, node string) (tenants []Tenant, err error) {
	query := url.Values{"fieldSelector": {"spec.nodeName=" + node}}
	err = Each(ctx, c, "/api/v1/pods?"+query.Encode(), func(p placedPod) {
		if m := p.Metadata; !p.stays() {
			bare := !slices.ContainsFunc(m.OwnerReferences, func(o owner) bool { return o.Controller })
			tenants = append(tenants, Tenant{Namespace: m.Namespace, Name: m.Name, UID: m.UID, Leaving: m.DeletionTimestamp != "", Bare: bare})
		}
	})
	return tenants, err
}

// Cordon keeps new pods off a node.
func (c *Client) Cordon(ctx context.Context, node string) error {
	return c.merge(ctx, NodesPath+"/"+node, json.RawMessage(`{"spec": {"unschedulable": true}}`))
}

type eviction struct {
	APIVersion    string        `json:"apiVersion"`
	Kind          string        `json:"kind"`
	Metadata      Metadata      `json:"metadata"`
	DeleteOptions deleteOptions `json:"deleteOptions"`
}

// Evict asks a pod to leave. It fails while the pod's disruption budget forbids that.
func (c *Client) Evict(ctx context.Context, t Tenant) error {
	err := Create(ctx, c, "/api/v1/namespaces/"+t.Namespace+"/pods/"+t.Name+"/eviction", eviction{
		APIVersion: "policy/v1", Kind: "Eviction",
		Metadata:      Metadata{Name: t.Name, Namespace: t.Namespace},
		DeleteOptions: deleteOptions{Preconditions{UID: t.UID}},
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
