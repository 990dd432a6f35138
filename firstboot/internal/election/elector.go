// Package election decides whether a new control plane founds a cluster, joins one or waits, so
// that no two unwiped disks ever record different clusters. Change it only with its simulation
// in hand.
package election

import (
	"context"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/peerlist"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	askLimit = 10 * time.Second
	// lookupLimit is below askLimit, so that a member with broken DNS still answers in time.
	lookupLimit = 4 * time.Second
)

// World is a machine's disk and network. Its methods are called concurrently.
type World interface {
	// Peers returns the machine's peer list as it stands.
	Peers(ctx context.Context) (peerlist.List, error)
	// Ask returns a host's answer, and the identity of the machine that signed it.
	Ask(ctx context.Context, host string, q nodeapi.Question) (answer nodeapi.Answer, machineID string, err error)
	// ClusterID is what the disk records, or empty.
	ClusterID() string
	// Found records a new cluster.
	Found() error
	// Join asks a member to admit the machine, and records membership. It must record nothing
	// after it has returned. It sets its own deadlines, since it may first fetch an image.
	Join(ctx context.Context, host string) error
	// Addresses returns the machine's own.
	Addresses() []netip.Addr
}

// Settings come from the node's config.
type Settings struct {
	// Manual keeps the machine from standing for founder without an order.
	Manual bool
	// Endpoint is the host of the cluster's endpoint, or empty.
	Endpoint string
}

// Elector is one machine's part in the election. Its methods may be called concurrently, and a
// process must have only one.
type Elector struct {
	world     World
	machineID string
	settings  Settings

	// busy is held by whoever stands or joins, from before the first message until after the disk write.
	busy atomic.Bool
	// unrecorded means that the machine has won but its write failed. It stays busy.
	unrecorded atomic.Bool

	// The simulation replaces these: the first to own the schedule, the second to prove that it
	// finds the split that a weaker rule allows.
	inParallel func(n int, do func(i int))
	enough     func(consenting, peers int) bool
}

// New returns the Elector of the machine with that identity.
func New(world World, machineID string, settings Settings) *Elector {
	return &Elector{world: world, machineID: machineID, settings: settings, inParallel: inParallel, enough: everyPeer}
}

// Answer gives the machine's vote. The caller adds its role.
func (e *Elector) Answer(ctx context.Context, q nodeapi.Question) nodeapi.Answer {
	answer := nodeapi.Answer{Nonce: q.Nonce}
	if v := e.look(ctx); v.own != "" {
		answer.Peers = v.Entries
	}
	// In the other order, a join that ended between the two reads would show in neither.
	busy := e.busy.Load()
	answer.ClusterID = e.world.ClusterID()
	answer.Busy = busy && answer.ClusterID == ""
	return answer
}

func (e *Elector) isMember() bool { return e.world.ClusterID() != "" }

func everyPeer(consenting, peers int) bool { return consenting == peers }

func inParallel(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}
