package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// Workload is a DaemonSet or a Deployment, read for how far its rollout has come.
type Workload struct {
	Metadata struct {
		Name       string
		Generation int64
	}
	Spec struct {
		Replicas int
		Template struct{ Metadata Metadata }
	}
	Status struct {
		ObservedGeneration                                              int64
		Replicas, UpdatedReplicas, AvailableReplicas                    int
		DesiredNumberScheduled, UpdatedNumberScheduled, NumberAvailable int
	}
}

// Behind says what the rollout still lacks, or returns "".
func (w Workload) Behind() string {
	s := w.Status
	// Each kind has one field of each pair.
	wanted, updated, available := w.Spec.Replicas+s.DesiredNumberScheduled, s.UpdatedReplicas+s.UpdatedNumberScheduled, s.AvailableReplicas+s.NumberAvailable
	if s.ObservedGeneration >= w.Metadata.Generation && min(updated, available) >= wanted && s.Replicas <= updated {
		return ""
	}
	return fmt.Sprintf("%s to roll out: %d of %d pods are new, and %d are available", w.Metadata.Name, updated, wanted, available)
}

// Workloads returns a namespace's DaemonSets and Deployments, by path.
func (c *Client) Workloads(ctx context.Context, namespace string) (map[string]Workload, error) {
	all := map[string]Workload{}
	for _, kind := range []string{"daemonsets", "deployments"} {
		path := "/apis/apps/v1/namespaces/" + namespace + "/" + kind
		if err := Each(ctx, c, path, func(w Workload) { all[path+"/"+w.Metadata.Name] = w }); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Template is what changes in a workload's pods.
type Template struct {
	Metadata Metadata `json:"metadata,omitzero"`
	Spec     struct {
		Containers []Container `json:"containers"`
	} `json:"spec,omitzero"`
}

// Container is a container of a Template, which it finds by name.
type Container struct {
	Name  string `json:"name"`
	Image string `json:"image"`
}

// Roll restarts a workload's pods, unless it was last rolled for the same digest of their settings.
func (c *Client) Roll(ctx context.Context, path, digest string) error {
	return c.EditTemplate(ctx, path, Template{Metadata: Metadata{Annotations: map[string]string{"imgctl/config": digest}}})
}

// EditTemplate lays a template over that of the workload at path.
func (c *Client) EditTemplate(ctx context.Context, path string, template Template) error {
	patch, err := json.Marshal(map[string]map[string]Template{"spec": {"template": template}})
	if err == nil {
		_, err = c.call(ctx, http.MethodPatch, path, "application/strategic-merge-patch+json", patch)
	}
	return err
}
