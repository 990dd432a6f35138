// Package steps is what a node does between booting and being ready.
package steps

import (
	"net/http"
	"net/netip"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// startOver is the cure for whatever was fixed at first boot.
const startOver = "write the image to the disk again"

// Node is what the steps work with.
type Node struct {
	Root     host.Root
	System   host.System
	Store    *state.Store
	Progress *sequence.Progress

	Config  nodeconfig.Config
	Secrets nodeconfig.Secrets
	Image   imagemeta.Image
	// NotBefore is a time that is known to have passed.
	NotBefore time.Time
	// Transport reaches the API server, or etcd.
	Transport func(kube.CA) (http.RoundTripper, error)

	api                   *kube.Client
	connectedAt, tendedAt time.Time
	// What the last look at the kubelet's certificate requests came to.
	approveErr error
	refusals   []string
}

func (n *Node) steps() []sequence.Step {
	return []sequence.Step{
		{Name: "identity", Run: n.identity},
		{Name: "address", Run: n.address},
		{Name: "name", Run: n.tended(n.name)},
		{Name: "clock", Run: n.tended(n.clock)},
		{Name: "images", Run: n.tended(n.images)},
		{Name: "cluster", Run: n.tended(n.cluster)},
		{Name: "kubeadm", Run: n.tended(n.kubeadm)},
		{Name: "cilium", Run: n.tended(n.cilium)},
		{Name: "node", Run: n.tended(n.ready)},
	}
}

// once does work unless it is recorded, and records it when all that it wrote is on disk. kubeadm
// and others do not sync, so a power cut can leave their files empty.
func (n *Node) once(name string, work func() error) error {
	if n.Store.Get().IsDone(name) {
		return nil
	}
	if err := work(); err != nil {
		return err
	}
	n.System.Sync()
	return n.Store.MarkDone(name)
}

func (n *Node) apiServer() netip.AddrPort {
	return netip.AddrPortFrom(n.Store.Get().Addresses[0], manifests.APIServerPort)
}

func (n *Node) nodePath() string { return "/api/v1/nodes/" + n.Store.Get().Name }
