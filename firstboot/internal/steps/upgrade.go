package steps

import (
	"context"

	"golang.org/x/mod/semver"

	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

var errNotStaged = refuse("the idle slot does not hold that image; run `imgctl upgrade` again")

func (n *Node) requireOwnControlPlane(nodeapi.ChangeOrder) error {
	if n.runsIdleControlPlane() {
		return refuse("%s is in the middle of an upgrade; finish that with `imgctl upgrade`, or undo it with `imgctl rollback`", n.Store.Get().Name)
	}
	return nil
}

func (n *Node) acceptControlPlane(order nodeapi.ChangeOrder) error {
	if _, staged := n.idle(order.RootHash); !staged && order.RootHash != n.rootHash() {
		return errNotStaged
	}
	return nil
}

func (n *Node) beginControlPlane(_ context.Context, change state.Change) (sequel, error) {
	return goOn, n.Store.Update(func(s *state.State) { s.ControlPlaneFrom = change.RootHash })
}

func (n *Node) beginEtcd(context.Context, state.Change) (sequel, error) {
	return goOn, n.Store.Update(func(s *state.State) { s.HeldEtcd = nil })
}

// undoPods does not take etcd back a minor version: the members may have agreed on the new one by now.
func (n *Node) undoPods(_ context.Context, change state.Change) (sequel, error) {
	return goOn, n.endChange(func(s *state.State) {
		s.ControlPlaneFrom = change.Before.ControlPlaneFrom
		if held := change.Before.HeldEtcd; held != nil && semver.MajorMinor(held.Version) == semver.MajorMinor(n.Image.Versions["etcd"]) {
			s.HeldEtcd = held
		}
	})
}
