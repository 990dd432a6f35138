package steps

import (
	"context"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// changeKind is how a node carries out one kind of order. Any part but about may be missing.
type changeKind struct {
	about string
	// onlyControlPlanes and anyTime say who takes it: as a rule, any member that has been set up.
	onlyControlPlanes, anyTime bool
	// accept refuses an order, or prepares it without changing what is in use.
	accept func(nodeapi.ChangeOrder) error
	// begin and undo are repeated after a power cut. They return what the machine does next.
	begin, undo func(context.Context, state.Change) (sequel, error)
	// finish is the last step. Without it, the change ends as soon as it has begun.
	finish func(context.Context, state.Change) error
}

// sequel is what must follow a part of a change.
type sequel int

const (
	goOn sequel = iota
	// restartDaemon has systemd start it with the settings, proxy and CAs that are now on disk.
	restartDaemon
	rebootMachine
)

func (n *Node) changeKinds() map[nodeapi.ChangeKind]changeKind {
	boot := changeKind{about: "boot the other slot", accept: n.acceptBoot, begin: n.beginBoot, undo: n.undoBoot, finish: n.keepSlot}
	return map[nodeapi.ChangeKind]changeKind{
		nodeapi.ChangeSettings: {about: "take new settings", accept: n.acceptSettings, begin: n.beginSettings, undo: n.undoSettings, finish: n.awaitHealth},
		nodeapi.ChangeControlPlane: {
			about: "switch the API server, controller manager and scheduler to another image", onlyControlPlanes: true,
			accept: n.acceptControlPlane, begin: n.beginControlPlane, undo: n.undoPods, finish: n.awaitHealth,
		},
		nodeapi.ChangeBoot:           boot,
		nodeapi.ChangeRollback:       boot,
		nodeapi.ChangeEtcd:           {about: "switch etcd to this slot's", onlyControlPlanes: true, begin: n.beginEtcd, undo: n.undoPods, finish: n.awaitHealth},
		nodeapi.ChangeCertificates:   {about: "renew the certificates", onlyControlPlanes: true, begin: n.beginRenewal, finish: n.awaitHealth},
		nodeapi.ChangeAddons:         {about: "update the add-ons", onlyControlPlanes: true, accept: n.requireOwnControlPlane, finish: n.updateAddons},
		nodeapi.ChangeKubeProxyRules: {about: "remove kube-proxy's rules", accept: n.requireNoKubeProxy, begin: n.removeKubeProxyRules},
		nodeapi.ChangeForget:         {about: "set its cluster aside", onlyControlPlanes: true, anyTime: true, accept: n.acceptRestore, begin: n.forget},
		nodeapi.ChangeRestore:        {about: "restore the cluster", onlyControlPlanes: true, anyTime: true, accept: n.acceptRestore, begin: n.restore},
	}
}

func refuse(format string, args ...any) error {
	return nodeapi.Errorf(nodeapi.CodeConflict, format, args...)
}

var errOtherMachine = refuse("the order is for another machine than the one at this address; look at `imgctl status`")

// Change takes an operator's order. Run carries it out.
func (n *Node) Change(ctx context.Context, order nodeapi.ChangeOrder) (nodeapi.Outcome, error) {
	kind, known := n.changeKinds()[order.Kind], n.Store.Get()
	outcome := nodeapi.Outcome{Actions: []string{"have " + known.Name + " " + kind.about}}
	switch {
	case kind.about == "" || order.ID == "" || kind.finish != nil && order.Limit <= 0:
		return outcome, nodeapi.Errorf(nodeapi.CodeInvalid, "the order lacks an ID or a limit, or this node's release does not know its kind, %.40q", order.Kind)
	case order.MachineID != known.MachineID:
		return outcome, errOtherMachine
	case known.Change != nil && known.Change.ID == order.ID, known.LastChange != nil && known.LastChange.ID == order.ID:
		return outcome, nil
	case kind.onlyControlPlanes && n.isWorker():
		return outcome, nodeapi.ErrWorker
	case !kind.anyTime && (known.Removed || !n.isSetUp()):
		return outcome, nodeapi.Errorf(nodeapi.CodeNotReady, "%s is not a working member of the cluster; see `imgctl status`", known.Name)
	}
	var excused []string
	if kind.finish != nil && !order.DryRun {
		excused = n.failingComponents(ctx)
	}
	return outcome, n.take(order, excused)
}

// take records an order, and has Run start on it.
func (n *Node) take(order nodeapi.ChangeOrder, excused []string) error {
	release, err := n.occupy()
	if err != nil {
		return err
	}
	defer release()
	if accept := n.changeKinds()[order.Kind].accept; accept != nil {
		err = accept(order)
	}
	if err != nil || order.DryRun {
		return err
	}
	err = n.Store.Update(func(s *state.State) {
		s.Change = &state.Change{
			Change: nodeapi.Change{ID: order.ID, Kind: order.Kind},
			Limit:  order.Limit, RootHash: order.RootHash, Restore: order.Restore, Oldest: order.Oldest, Excused: excused,
		}
		before := &s.Change.Before
		before.RootHash, before.ControlPlaneFrom, before.HeldEtcd, before.Member = n.rootHash(), s.ControlPlaneFrom, s.HeldEtcd, s.Cluster != nil
	})
	n.interruptRun()
	return err
}

func (n *Node) interruptRun() {
	if interrupt := n.interrupt.Load(); interrupt != nil {
		(*interrupt)()
	}
}

// occupy keeps orders, images and backups from arriving during one another, or during a change.
func (n *Node) occupy() (release func(), err error) {
	if !n.occupied.TryLock() {
		return nil, nodeapi.Errorf(nodeapi.CodeBusy, "this node is taking an image, a backup or another order; try again when that has ended")
	}
	if change := n.Store.Get().Change; change != nil || n.rebooting.Load() {
		n.occupied.Unlock()
		return nil, nodeapi.Errorf(nodeapi.CodeBusy, "this node is rebooting or in the middle of a change; try again when `imgctl status` shows it ready")
	}
	return n.occupied.Unlock, nil
}

// isSetUp reports whether kubeadm has made all of the node's files.
func (n *Node) isSetUp() bool {
	if n.isWorker() {
		return n.Store.Get().IsDone(kubeletSetUp)
	}
	return n.Store.Get().IsDone(configured)
}

func (n *Node) bootID() string {
	id, _ := n.Root.ReadFile(bootIDPath) // The kernel always has one.
	return strings.TrimSpace(string(id))
}
