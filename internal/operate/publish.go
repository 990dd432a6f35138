package operate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// publish stores settings in the cluster, unless this run has done so.
func (r *rollout) publish(ctx context.Context, settings nodeconfig.Settings, done map[string]bool) error {
	key := settings.Config.SettingsKey()
	if done[key] {
		return nil
	}
	done[key] = true
	_, err := r.tell(ctx, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
		return client.Publish(ctx, nodeapi.PublishOrder{Settings: &settings})
	})
	if err != nil {
		return fmt.Errorf("store the settings of %s in the cluster: %w", key, err)
	}
	return nil
}

// publishCurrent says which revision each kind of machine gets when it joins.
func (r *rollout) publishCurrent(ctx context.Context, plan applyPlan, dryRun bool) (nodeapi.Outcome, error) {
	order := nodeapi.PublishOrder{Current: map[string]string{}, DryRun: dryRun}
	for _, settings := range plan.offered {
		order.Current[settings.Config.SettingsKey()] = manifests.RevisionOf(settings)
	}
	return r.tell(ctx, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
		return client.Publish(ctx, order)
	})
}

// isUnpublished also has the settings themselves compared, since a revision leaves out the passwords.
func (r *rollout) isUnpublished(ctx context.Context, plan applyPlan) (bool, error) {
	outcome, err := r.publishCurrent(ctx, plan, true)
	for _, settings := range plan.offered {
		if err != nil || len(outcome.Actions) > 0 {
			break
		}
		outcome, err = r.tell(ctx, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
			return client.Publish(ctx, nodeapi.PublishOrder{Settings: &settings, DryRun: true})
		})
	}
	return len(outcome.Actions) > 0, err
}

func marksOf(config nodeconfig.Config) nodeapi.Marks {
	return nodeapi.Marks{Labels: config.Labels, Taints: manifests.NodeTaints(config)}
}

// mark changes a Node's labels and taints, which a kubelet sets only when it registers.
func (r *rollout) mark(ctx context.Context, n *member, from, to nodeapi.Marks) error {
	if maps.Equal(from.Labels, to.Labels) && slices.Equal(from.Taints, to.Taints) {
		return nil
	}
	_, err := r.tell(ctx, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
		return client.Mark(ctx, nodeapi.MarkOrder{Name: n.node.Name, From: from, To: to})
	})
	if err != nil {
		return fmt.Errorf("set the labels and taints of %s: %w", n, err)
	}
	return nil
}
