package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// concludeUpgrade takes the steps that cannot be undone, if no node still needs the old image.
func (r *rollout) concludeUpgrade(ctx context.Context, target nodeapi.Slot, formerProfiles []string) error {
	if err := r.settle(ctx, false); err != nil {
		return err
	}
	if behind := r.behind(target); len(behind) > 0 {
		r.resultf("The upgrade has not concluded, so etcd and the add-ons stay as they are. Not known to run this image: %s.\n"+
			"It concludes with the `imgctl upgrade` to the control planes' image that finds no node left.", names(behind))
		return nil
	}
	return r.conclude(ctx, target, formerProfiles)
}

// behind lists the nodes that keep an image from being the cluster's. A worker may have a profile of its own.
func (r *rollout) behind(target nodeapi.Slot) []*member {
	return where(r.nodes, func(n *member) bool {
		running := n.slots().Running
		if running.RootHash == target.RootHash {
			return isAhead(n.slots())
		}
		return isControlPlane(n.node) || running.Profile == target.Profile || running.Kubernetes != target.Kubernetes
	})
}

// conclude records the image first, since that is what keeps a rollback from an etcd that has moved on.
func (r *rollout) conclude(ctx context.Context, target nodeapi.Slot, formerProfiles []string) error {
	image := nodeapi.ClusterImage{Slot: target, Replaces: r.replaced(target, formerProfiles)}
	if recorded := r.seen.list.Record.Image; recorded.Slot != image.Slot || !slices.Equal(recorded.Replaces, image.Replaces) {
		_, err := r.tell(ctx, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
			return client.SetImage(ctx, image)
		})
		if err != nil {
			return fmt.Errorf("record the cluster's image: %w; run the command again", err)
		}
	}
	err := r.oneByOne(ctx, r.etcdHeld(), func(ctx context.Context, n *member) error {
		r.notef("%s: starting etcd %s", n, target.Etcd)
		return r.change(ctx, n, nodeapi.ChangeOrder{Kind: nodeapi.ChangeEtcd})
	})
	if err != nil {
		return err
	}
	if err := r.updateAddons(ctx, r.nodes[0]); err != nil {
		return err
	}
	r.resultf("The cluster runs %s.", describeSlot(target))
	return nil
}

func (r *rollout) etcdHeld() []*member {
	return where(r.nodes, func(n *member) bool { return n.slots().EtcdHeld })
}

// replaced lists the profiles that nodes have left for the target's, and that none still runs.
func (r *rollout) replaced(target nodeapi.Slot, formerProfiles []string) []string {
	recorded := r.seen.list.Record.Image
	profiles := slices.Concat(formerProfiles, recorded.Replaces, []string{recorded.Profile})
	for _, n := range r.nodes {
		// An earlier run may have moved it.
		if slots := n.slots(); slots.CanRollBack && slots.Running.RootHash == target.RootHash {
			profiles = append(profiles, slots.Idle.Profile)
		}
	}
	inUse := profilesOf(r.nodes)
	slices.Sort(profiles)
	return slices.DeleteFunc(slices.Compact(profiles), func(profile string) bool { return profile == "" || slices.Contains(inUse, profile) })
}

func profilesOf(nodes []*member) (profiles []string) {
	for _, n := range nodes {
		profiles = append(profiles, n.slots().Running.Profile)
	}
	return profiles
}
