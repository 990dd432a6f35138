package operate

import (
	"fmt"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const finishOrGoBack = "finish it with `imgctl upgrade`, or go back with `imgctl rollback`"

// changeNotes says, for `status`, what is changing on a node or has not changed as it should.
func changeNotes(status nodeapi.Status) (notes []string) {
	if change := status.Changing; change != nil {
		return []string{fmt.Sprintf("a change (%s) is under way", change.Kind)}
	}
	if last := status.LastChange; last != nil && last.Failure != "" {
		notes = append(notes, fmt.Sprintf("the last change (%s) failed: %s", last.Kind, last.Failure))
	}
	switch slots := status.Slots; {
	case slots == nil:
	case isAhead(*slots):
		notes = append(notes, "an upgrade is half done, as its API server is of an image that it has not booted; "+finishOrGoBack)
	case slots.EtcdHeld:
		notes = append(notes, "an upgrade is half done, as its etcd is still that of the image before; "+finishOrGoBack)
	}
	return notes
}

// notUpgraded names the nodes that run another build of the first control plane's profile.
func (r Report) notUpgraded() (behind []string) {
	var model *nodeapi.Slot
	upgraded := false
	for _, row := range r.Nodes {
		if !row.Joined || row.Status == nil || row.Status.Slots == nil {
			continue
		}
		slots := row.Status.Slots
		if model == nil && row.Role == string(nodeconfig.ControlPlane) {
			model = &slots.Running
		}
		upgraded = upgraded || slots.CanRollBack
		if model != nil && slots.Running.Profile == model.Profile && slots.Running.RootHash != model.RootHash {
			behind = append(behind, row.label())
		}
	}
	if !upgraded {
		return nil // They were installed so.
	}
	return behind
}
