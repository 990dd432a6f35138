package layers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/slots"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// plan is what frees the idle slot.
type plan struct {
	keep map[layer]bool
	// stop holds the IDs of containers, and remove those of images.
	stop, remove []string
}

// Free makes containerd do without the idle slot, which is about to be overwritten. An image that
// needs it is removed, unless a container uses it: then its layers are copied, and the container is
// stopped for the kubelet to start it from the copies.
func Free(ctx context.Context, root host.Root, run slots.Runner) error {
	running, kept, idle := list(root, imagemeta.LayersDir), list(root, keptDir), list(root, idleDir)
	maps.DeleteFunc(idle, func(l layer, _ string) bool { return running[l] != "" })
	atRisk := func(l layer) bool { return running[l] == "" && (idle[l] != "" || kept[l] != "") }
	var p plan
	if len(idle) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(kept)), atRisk) {
		var err error
		if p, err = makePlan(ctx, root, run, atRisk, idle); err != nil {
			return err
		}
	} else if len(kept) == 0 {
		return nil
	}
	for l := range p.keep {
		if kept[l] == "" {
			if err := errors.Join(ctx.Err(), keep(root, l)); err != nil {
				return fmt.Errorf("copying a layer that a container uses out of the idle slot: %w; make room in /var, or delete its pod", err)
			}
		}
	}
	if err := Link(root); err != nil {
		return err
	}
	if err := p.carryOut(ctx, run); err != nil {
		return err
	}
	maps.DeleteFunc(kept, func(l layer, _ string) bool { return p.keep[l] })
	return errors.Join(root.Remove(slices.Collect(maps.Values(kept))...), Link(root))
}

func makePlan(ctx context.Context, root host.Root, run slots.Runner, atRisk func(layer) bool, idle map[layer]string) (plan, error) {
	p := plan{keep: map[layer]bool{}}
	has, err := askRuntime(ctx, run)
	if err != nil {
		return p, err
	}
	for _, image := range has.Images {
		layers, err := image.layers(root)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It has been collected since it was listed.
		} else if err != nil {
			return p, err
		}
		layers = slices.DeleteFunc(layers, func(l layer) bool { return !atRisk(l) })
		users := slices.DeleteFunc(slices.Clone(has.Containers), func(c container) bool { return !c.uses(image) })
		if len(layers) > 0 && len(users) == 0 {
			p.remove = append(p.remove, image.ID)
			continue
		}
		for _, l := range layers {
			p.keep[l] = true
		}
		// A copy does not prove that a container runs from it: an earlier call may have ended in between.
		fromIdle := slices.ContainsFunc(layers, func(l layer) bool { return idle[l] != "" })
		for _, c := range users {
			if fromIdle && c.State == "CONTAINER_RUNNING" {
				p.stop = append(p.stop, c.ID)
			}
		}
	}
	return p, nil
}

func (p plan) carryOut(ctx context.Context, run slots.Runner) (err error) {
	if len(p.stop) > 0 {
		_, err = crictl(ctx, run, append([]string{"stop", "--timeout", "30"}, p.stop...)...)
	}
	if err == nil && len(p.remove) > 0 {
		_, err = crictl(ctx, run, append([]string{"rmi"}, p.remove...)...)
	}
	return err
}

// keep has one name for all unfinished copies, so that power cuts do not pile them up.
func keep(root host.Root, l layer) error {
	const pending = keptDir + "/pending.tmp"
	dir := path.Dir(l.in(keptDir))
	if err := root.MakeDir(dir); err != nil {
		return err
	}
	from, err := os.Open(root.Path(l.in(idleDir)))
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.Create(root.Path(pending))
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err := errors.Join(err, to.Sync(), to.Close()); err != nil {
		return errors.Join(err, root.Remove(pending))
	}
	return errors.Join(os.Rename(to.Name(), root.Path(l.in(keptDir))), root.SyncDir(dir))
}
