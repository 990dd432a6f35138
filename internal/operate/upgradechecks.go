package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// checkUpgrade finds what would stop an upgrade, before anything changes.
func (r *rollout) checkUpgrade(ctx context.Context, selected []*member, u update, plan upgradePlan) error {
	for _, n := range slices.Concat(controlPlanes(r.nodes), workers(selected)) {
		if err := checkReady(n); err != nil {
			return err
		}
	}
	for _, n := range plan.boot {
		if err := checkFit(n, u); err != nil {
			return invalid.Mark(err)
		}
	}
	if err := r.checkSkew(selected, u.slot); err != nil {
		return invalid.Mark(err)
	}
	if err := r.file.CheckVersions(u.image.Image.Versions); err != nil {
		return err
	}
	for _, n := range plan.boot {
		settings, err := r.call(n.machine).Settings(ctx)
		if err != nil {
			return fmt.Errorf("read the settings of %s: %w", n, err)
		}
		if refused := r.file.Unaccepted(settings.Config); len(refused) > 0 {
			return invalid.Errorf("%s runs with what the new image does not take: %s; remove it from %s and run `imgctl apply` first",
				n, plainText(list(refused)), r.file.Path)
		}
	}
	for _, n := range controlPlanes(plan.boot) {
		if err := r.mayGo(r.seen, n); err != nil {
			return err
		}
	}
	return nil
}

func checkReady(n *member) error {
	cure := "mend or remove it first"
	if !isControlPlane(n.node) {
		cure = "mend it first, or leave it out with --node or --pool"
	}
	switch {
	case !n.answered():
		return fmt.Errorf("%w\nNothing was changed; %s", n.err, cure)
	case !n.status.Ready:
		return fmt.Errorf("%s is not ready (%s), so nothing was changed; %s", n, progressOf(n.status), cure)
	case n.status.Slots == nil:
		return fmt.Errorf("%s tells of no slots, as its release is too old or it did not boot from an image's disk; write the new image to its disk", n)
	}
	return nil
}

func checkFit(n *member, u update) error {
	image := u.image.Image
	if arch := n.status.Image.Arch; arch != image.Arch {
		return fmt.Errorf("the image is for %s, and %s is %s; build one for that, or leave it out with --node or --pool", image.Arch, n, arch)
	}
	if trusted := n.status.Image.Trusts; len(trusted) > 0 {
		if err := u.signedBy(trusted); err != nil {
			return fmt.Errorf("%s takes only signed images, and refuses this one: %w; build it with the --keys of the node's image", n, err)
		}
	}
	if need, have := max(u.image.RootSize, image.SlotSize), n.slots().Size; need > have {
		return fmt.Errorf("the image needs slots of %.0f MiB, and those of %s have %.0f MiB; build it with a slotSize that fits, or reinstall the node",
			mebibytes(need), n, mebibytes(have))
	}
	return nil
}

func (r *rollout) checkSkew(selected []*member, target nodeapi.Slot) error {
	if len(controlPlanes(selected)) > 0 {
		if err := r.checkStep(target); err != nil {
			return err
		}
	}
	after := func(now func(nodeapi.Slots) string) func(*member) string {
		return func(n *member) string {
			if slices.Contains(selected, n) {
				return target.Kubernetes
			}
			return now(n.slots())
		}
	}
	kubelet := func(slots nodeapi.Slots) string { return slots.Running.Kubernetes }
	if err := checkKubelets(r.nodes, after(kubelet), after(apiServer)); err != nil {
		return err
	}
	// The API servers go first, so the present kubelets meet them too.
	return checkKubelets(r.nodes, func(n *member) string { return kubelet(n.slots()) }, after(apiServer))
}

// checkStep checks the step that the control planes take.
func (r *rollout) checkStep(target nodeapi.Slot) error {
	servers, goal := controlPlanes(r.nodes), imagemeta.Minor(target.Kubernetes)
	for _, n := range servers {
		slots := n.slots()
		switch etcdStep := imagemeta.Minor(target.Etcd) - imagemeta.Minor(slots.Etcd); {
		case goal < imagemeta.Minor(apiServer(slots)):
			return fmt.Errorf("the image has Kubernetes %s, and the API server of %s is %s; a minor release cannot go down, except by `imgctl rollback` of an unfinished upgrade",
				target.Kubernetes, n, apiServer(slots))
		case goal > imagemeta.Minor(slots.Running.Kubernetes)+1:
			return fmt.Errorf("the image has Kubernetes %s, and %s runs %s; upgrade one minor release at a time", target.Kubernetes, n, slots.Running.Kubernetes)
		case slots.Etcd != "" && (etcdStep < 0 || etcdStep > 1):
			return fmt.Errorf("the image has etcd %s, and %s runs %s; build one with the same minor release or the next", target.Etcd, n, slots.Etcd)
		}
	}
	if slices.ContainsFunc(servers, func(n *member) bool { return imagemeta.Minor(apiServer(n.slots())) == goal }) {
		return nil
	}
	unfinished := where(servers, func(n *member) bool {
		slots := n.slots()
		return slots.EtcdHeld || slots.CanRollBack && slots.Running.RootHash != r.seen.list.Record.Image.RootHash
	})
	if len(unfinished) > 0 {
		return fmt.Errorf("the upgrade to %s has not concluded, and the next minor release must wait for that; first %s",
			describeSlot(unfinished[0].slots().Running), finishOrGoBack)
	}
	return nil
}
