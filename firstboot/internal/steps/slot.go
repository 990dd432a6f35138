package steps

import (
	"context"
	"io"
	"maps"

	"github.com/imgctl/imgctl/firstboot/internal/slots"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Slots is the machine's boot disk. Package slots says what each method does.
type Slots interface {
	Running() string
	Size() int64
	Attach(context.Context) error
	Idle() (rootHash string, image imagemeta.Image, ok bool)
	Inventory(context.Context) (delta.Inventory, error)
	RunningImage(context.Context, func(delta.Image) error) error
	Stage(ctx context.Context, stream io.Reader, accept func(delta.Description) error) error
	Arm(context.Context) error
	Confirm(context.Context) error
	Abandon(context.Context) error
	Disarm(context.Context) error
}

var errNoSlots = refuse("this machine did not boot from an image's disk, so it has no slots")

func (n *Node) rootHash() string {
	if n.Slots == nil {
		return ""
	}
	return n.Slots.Running()
}

// idle returns the image in the idle slot, if that has the root hash.
func (n *Node) idle(rootHash string) (image imagemeta.Image, ok bool) {
	if n.Slots == nil {
		return image, false
	}
	has, image, ok := n.Slots.Idle()
	return image, ok && has == rootHash
}

func (n *Node) runsIdleControlPlane() bool {
	_, ok := n.idle(n.Store.Get().ControlPlaneFrom)
	return ok
}

// podImage is the running image, with the containers that the static pods use in the middle of an upgrade.
func (n *Node) podImage() imagemeta.Image {
	image, known := n.Image, n.Store.Get()
	image.Containers, image.Versions = maps.Clone(image.Containers), maps.Clone(image.Versions)
	if idle, ok := n.idle(known.ControlPlaneFrom); ok {
		for _, pod := range without(staticPods, "etcd") {
			image.Containers[pod] = idle.Containers[pod]
		}
	}
	if held := known.HeldEtcd; held != nil {
		image.Containers["etcd"], image.Versions["etcd"] = held.Container, held.Version
	}
	return image
}

// podRoot is where the kubeadm and the patches for the static pods lie.
func (n *Node) podRoot() string {
	if n.runsIdleControlPlane() {
		return slots.IdleDir
	}
	return ""
}

func (n *Node) slotStatus() *nodeapi.Slots {
	if n.Slots == nil {
		return nil
	}
	known := n.Store.Get()
	status := &nodeapi.Slots{Size: n.Slots.Size(), Running: nodeapi.SlotOf(n.rootHash(), n.Image)}
	if rootHash, image, ok := n.Slots.Idle(); ok && !n.staging.Load() {
		status.Idle, status.CanRollBack = nodeapi.SlotOf(rootHash, image), rootHash == known.Previous
	}
	if !n.isWorker() {
		pods := n.podImage()
		status.ControlPlane, status.Etcd, status.EtcdHeld = n.rootHash(), pods.Versions["etcd"], pods.Containers["etcd"] != n.Image.Containers["etcd"]
		if n.runsIdleControlPlane() {
			status.ControlPlane = known.ControlPlaneFrom
		}
	}
	return status
}
