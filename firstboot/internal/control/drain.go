package control

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	drainPause = 2 * time.Second
	podsNamed  = 5
)

func (c session) drain(ctx context.Context, r *removal) error {
	if r.Drain <= 0 || !r.seen.hasNode() {
		return nil
	}
	// Only a kubelet can confirm that a pod has stopped.
	if !r.seen.healthy() {
		r.outcome.Warnings = append(r.outcome.Warnings, r.Name+" is not Ready, so its pods are not evicted; Kubernetes deletes them after the Node")
		return nil
	}
	if !r.DryRun {
		if err := c.api.Cordon(ctx, r.Name); err != nil {
			return err
		}
	}
	tenants, err := c.api.Tenants(ctx, r.Name)
	if err != nil {
		return err
	}
	r.did("cordon %s, and evict its pods: %d", r.Name, len(tenants))
	if r.DryRun {
		return nil
	}
	left, err := c.evictAll(ctx, r.Name, tenants, r.Drain)
	if left != "" {
		return nodeapi.Errorf(nodeapi.CodeConflict, "nothing was removed, as %s still has pods after %s: %s; it stays cordoned, so give the order again, or undo that with `kubectl uncordon %[1]s`",
			r.Name, r.Drain, left)
	}
	return err
}

// Drain empties a node that is about to reboot, or lets pods back on it.
func (s *Service) Drain(ctx context.Context, order nodeapi.DrainOrder) (nodeapi.Outcome, error) {
	return serve(s, func(c session) (outcome nodeapi.Outcome, err error) {
		switch {
		case !isName(order.Name):
			return outcome, c.unknownName(ctx, order.Name)
		case order.Undo:
			return outcome, untilUncontested(func() error { return c.api.Uncordon(ctx, order.Name) })
		}
		return c.drainForReboot(ctx, order)
	})
}

func (c session) drainForReboot(ctx context.Context, order nodeapi.DrainOrder) (outcome nodeapi.Outcome, err error) {
	var drained kube.Node
	var others []kube.Node
	err = kube.Each(ctx, c.api, kube.NodesPath, func(node kube.Node) {
		if node.Metadata.Name == order.Name {
			drained = node
		} else {
			others = append(others, node)
		}
	})
	elsewhere := slices.ContainsFunc(others, func(node kube.Node) bool { return node.TakesPodsOf(drained) })
	// No disruption budget could ever be met.
	if err != nil || !elsewhere {
		outcome.Warnings = []string{"no other node takes pods, so those of " + order.Name + " stay, and are down while it reboots"}
		return outcome, err
	}
	if err := untilUncontested(func() error { return c.api.CordonForAWhile(ctx, order.Name) }); err != nil {
		return outcome, err
	}
	tenants, err := c.api.Tenants(ctx, order.Name)
	if err != nil {
		return outcome, err
	}
	tenants = slices.DeleteFunc(tenants, func(pod kube.Tenant) bool {
		if pod.Bare {
			outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("nothing would replace the pod %s, so it stays through the reboot", pod))
		}
		return pod.Bare
	})
	outcome.Actions = []string{fmt.Sprintf("cordon %s, and evict its pods: %d", order.Name, len(tenants))}
	left, err := c.evictAll(ctx, order.Name, tenants, order.Limit)
	if left != "" {
		err = nodeapi.Errorf(nodeapi.CodeConflict, "%s still has pods after %s: %s; loosen their budget, give them a longer --drain-timeout, or use --no-drain", order.Name, order.Limit, left)
	}
	return outcome, err
}

// evictAll describes the pods that are left when the time is up, if any.
func (c session) evictAll(ctx context.Context, node string, tenants []kube.Tenant, limit time.Duration) (left string, _ error) {
	for deadline := time.Now().Add(limit); len(tenants) > 0; {
		obstacles := c.evict(ctx, tenants)
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(min(drainPause, limit)):
		}
		present, err := c.api.Tenants(ctx, node)
		if err != nil {
			return "", err
		}
		// A pod that tolerates the cordon would come back for ever, so only the first ones count.
		tenants = slices.DeleteFunc(present, func(pod kube.Tenant) bool { _, first := obstacles[pod.UID]; return !first })
		if len(tenants) > 0 && !time.Now().Before(deadline) {
			return describeTenants(tenants, obstacles), nil
		}
	}
	return "", nil
}

// evict returns, by UID, what may keep each pod.
func (c session) evict(ctx context.Context, tenants []kube.Tenant) map[string]string {
	obstacles := map[string]string{}
	for _, pod := range tenants {
		obstacles[pod.UID] = "stopping"
		if pod.Leaving {
			continue
		}
		if err := c.api.Evict(ctx, pod); err != nil {
			obstacles[pod.UID] = err.Error()
		}
	}
	return obstacles
}

func describeTenants(tenants []kube.Tenant, obstacles map[string]string) string {
	var texts []string
	for _, pod := range tenants[:min(podsNamed, len(tenants))] {
		texts = append(texts, fmt.Sprintf("%s (%s)", pod, obstacles[pod.UID]))
	}
	if more := len(tenants) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, ", ")
}
