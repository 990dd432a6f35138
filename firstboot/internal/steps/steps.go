// Package steps is what a node does between booting and being ready.
package steps

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/election"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/member"
	"github.com/imgctl/imgctl/firstboot/internal/platform"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// startOver is the cure for whatever was fixed at first boot.
const startOver = "write the image to the disk again"

// Node is what the steps work with. Its exported methods may be called while Run runs.
type Node struct {
	Root     host.Root
	System   host.System
	Store    *state.Store
	Progress *sequence.Progress
	Member   *member.Member
	// Control is nil on a worker.
	Control Control

	Config  nodeconfig.Config
	Secrets nodeconfig.Secrets
	Image   imagemeta.Image
	// NotBefore is a time that is known to have passed.
	NotBefore time.Time
	// Transport reaches a control plane's own API server or etcd, and KubeletTransport a worker's API.
	Transport        func(kube.CA) (http.RoundTripper, error)
	KubeletTransport func(host.Root) (http.RoundTripper, error)
	GuardMetadata    func(nodeconfig.Config) error
	Route            func(to netip.Prefix, link host.Link, from netip.Addr) error
	// Probe returns nil if a component's health check passes.
	Probe func(ctx context.Context, url string) error
	// Slots is nil on a machine that did not boot from an image's disk.
	Slots Slots
	// Platform, if set, returns the platform's last answer, and what it waits for until that is from this boot.
	Platform func() (in platform.Instance, waitingFor string)

	clients     atomic.Pointer[clients]
	makeElector sync.Once
	ownElector  *election.Elector
	// forgotten is set when the cluster says that it has no record of this machine.
	forgotten atomic.Bool
	// rebooting covers the seconds after an order in which the machine still answers.
	rebooting atomic.Bool
	// staging is set while the idle slot is written.
	staging atomic.Bool
	// interrupt ends what Run is doing, so that it turns to an order.
	interrupt           atomic.Pointer[context.CancelFunc]
	occupied, importing sync.Mutex

	// trialEnds is when the change that is under way is given up.
	trialEnds, renewalCheckedAt time.Time
	// untouched holds the workloads as the change untouchedBy found them.
	untouched   map[string]kube.Workload
	untouchedBy string
	// keepsImage and keepsSettings are set on a new machine that could not take the cluster's.
	keepsImage, keepsSettings bool

	tendedAt, countedAt, nextSync time.Time
	etcdTimeouts                  int
	// tendErr is what the last look after the cluster came to.
	tendErr error
	// networkErr is the last that keepNetwork gave while the node was tended.
	networkErr string
	// servingEnded is set while the kubelet lacks the certificate that this node renews for it.
	servingEnded bool
}

// Control is what a control plane does for its cluster.
type Control interface {
	Register(context.Context, nodeapi.JoinRequest) error
	Sync(context.Context, nodeapi.Caller, nodeapi.SyncRequest) (nodeapi.Sync, error)
	Tend(context.Context) error
	TakeTurn(ctx context.Context, what string) error
	Resume(context.Context, *kube.Client) error
}

func (n *Node) steps() []sequence.Step {
	steps := []sequence.Step{
		{Name: "identity", Run: n.identity},
		{Name: "address", Run: n.address},
		{Name: "name", Run: n.tended(n.name)},
		{Name: "clock", Run: n.tended(n.clock)},
		{Name: "images", Run: n.tended(n.images)},
	}
	if n.isWorker() {
		steps = append(steps,
			sequence.Step{Name: "cluster", Run: n.tended(n.joinAsWorker)},
			sequence.Step{Name: "kubeadm", Run: n.tended(n.setUpWorker)})
	} else {
		steps = append(steps,
			sequence.Step{Name: "cluster", Run: n.tended(n.elect)},
			sequence.Step{Name: "kubeadm", Run: n.tended(n.setUpControlPlane)},
			sequence.Step{Name: manifests.Network(n.Config).Name, Run: n.tended(n.network)})
	}
	node, addons := sequence.Step{Name: "node", Run: n.tended(n.readyForController)}, sequence.Step{Name: "addons", Run: n.tended(n.addons)}
	switch {
	case n.isWorker() || !manifests.HasAddons(n.Config):
		return append(steps, node)
	case n.Config.CNI.Provider == nodeconfig.ProviderNone:
		// They may be what brings the pod network, and may need other nodes to run on.
		return append(steps, sequence.Step{Name: "register", Run: n.tended(n.enrol)}, addons, node)
	}
	return append(steps, node, addons)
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

// without returns a record of work that lacks some, so that it is done again.
func without(done []string, redo ...string) []string {
	return slices.DeleteFunc(slices.Clone(done), func(work string) bool { return slices.Contains(redo, work) })
}

func (n *Node) isWorker() bool { return n.Config.Role == nodeconfig.Worker }

func (n *Node) isFounder() bool {
	known := n.Store.Get()
	return known.Cluster != nil && known.Cluster.Founder == known.MachineID
}

func (n *Node) nodePath() string { return "/api/v1/nodes/" + n.Store.Get().Name }
