package steps

import (
	"context"
	"errors"
	"io"

	"github.com/imgctl/imgctl/firstboot/internal/layers"
	"github.com/imgctl/imgctl/firstboot/internal/slots"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// Inventory writes the list of the blocks that the slots have.
func (n *Node) Inventory(ctx context.Context, w io.Writer) error {
	if n.Slots == nil {
		return errNoSlots
	}
	inventory, err := n.Slots.Inventory(ctx)
	if err != nil {
		return err
	}
	return inventory.Write(w)
}

// SendImage reads a machine's inventory, and writes what that lacks of the running image.
func (n *Node) SendImage(ctx context.Context, inventory io.Reader, w io.Writer) error {
	if n.Slots == nil {
		return errNoSlots
	}
	has, err := delta.ReadInventory(inventory)
	if err != nil {
		return nodeapi.Errorf(nodeapi.CodeInvalid, "%v", err)
	}
	return n.Slots.RunningImage(ctx, func(image delta.Image) error {
		_, err := delta.Write(w, image, has)
		return err
	})
}

// Stage writes an image to the idle slot, and gives containerd its containers.
func (n *Node) Stage(ctx context.Context, stream io.Reader) (outcome nodeapi.Outcome, err error) {
	if n.Slots == nil {
		return outcome, errNoSlots
	}
	release, err := n.occupy()
	if err != nil {
		return outcome, err
	}
	defer release()
	if err := n.requireOwnControlPlane(nodeapi.ChangeOrder{}); err != nil {
		return outcome, err
	}
	n.staging.Store(true)
	defer n.staging.Store(false)
	n.importing.Lock()
	defer n.importing.Unlock()
	err = n.Slots.Stage(ctx, stream, func(next delta.Description) error {
		if err := manifests.Supported(n.Config, next.Image); err != nil {
			return refuse("%v", err)
		}
		n.Progress.Say("writing the idle slot")
		outcome.Actions = []string{"write the image " + next.RootHash.String()[:16] + " to the idle slot of " + n.Store.Get().Name}
		// The import follows from the state, so that a power cut cannot leave it out.
		if err := n.Store.Update(func(s *state.State) { s.Previous, s.Imported, s.ControlPlaneFrom = "", "", "" }); err != nil {
			return err
		}
		return layers.Free(ctx, n.Root, n.System.Run)
	})
	if err != nil {
		return outcome, errors.Join(err, n.importSlots(context.WithoutCancel(ctx)))
	}
	n.Progress.Say("the idle slot is written and verified")
	return outcome, n.importSlots(context.WithoutCancel(ctx))
}

// importSlots gives containerd the images of both slots, unless it has them. The running one's come
// last, so that they win a name that both have. The caller holds n.importing.
func (n *Node) importSlots(ctx context.Context) error {
	if n.Store.Get().Imported == n.rootHash() {
		return nil
	}
	if err := layers.Link(n.Root); err != nil {
		return err
	}
	var idleErr error
	if _, _, ok := n.Slots.Idle(); ok {
		idleErr = n.importImages(ctx, slots.IdleDir)
	}
	if err := errors.Join(idleErr, n.importImages(ctx, "")); err != nil {
		return err
	}
	return n.Store.Update(func(s *state.State) { s.Imported = n.rootHash() })
}
