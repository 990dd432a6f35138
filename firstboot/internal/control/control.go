// Package control is what a control plane does for its cluster: it admits machines, keeps them
// informed, carries out the operator's orders, and tends their Nodes.
package control

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

// readTimeout bounds the first reads of a task: an API server without etcd does not refuse, it hangs.
const readTimeout = 10 * time.Second

// Options is what a Service needs of its node.
type Options struct {
	Root   host.Root
	Store  *state.Store
	Config nodeconfig.Config
	Image  imagemeta.Image
	// RootHash is that of Image, if the machine has slots.
	RootHash   string
	Credential func() pki.Credential
	// Oldest returns the oldest generation that is not revoked.
	Oldest func() int
	// API and Etcd return a *nodeapi.Error until this node can serve.
	API     func() (*kube.Client, error)
	Etcd    func() (*etcd.Client, error)
	Resolve func(context.Context, string) ([]netip.Addr, error)
	Note    func(string)
}

// Service is safe for concurrent use. It keeps nothing that another control plane would need.
type Service struct {
	node Options
	// dial reaches a machine whose credential is not older than a generation.
	dial func(host string, oldest int) machine
	etcd func() (database, error)

	// membership is held while this node changes etcd's members.
	membership    sync.Mutex
	snapshotting  sync.Mutex
	lastFreshSync atomic.Pointer[time.Time]
	peers         peerCache
	roster        roster
	tending       tending
}

// machine is the part of nodeapi.Client that a control plane uses.
type machine interface {
	Ask(context.Context, nodeapi.Question) (nodeapi.Answer, string, error)
	Status(context.Context) (nodeapi.Status, error)
}

type database interface {
	etcd.Cluster
	Status(context.Context) nodeapi.EtcdStatus
	Snapshot(context.Context, io.Writer) error
}

// New returns the service of a control plane.
func New(node Options) *Service {
	return &Service{
		node: node,
		dial: func(host string, oldest int) machine {
			return nodeapi.NewClient(host, node.Credential(), nodeapi.NotBefore(oldest))
		},
		etcd:   func() (database, error) { return node.Etcd() },
		roster: roster{root: node.Root},
	}
}

// session is the service with a way to Kubernetes, for the length of one call.
type session struct {
	*Service
	api     *kube.Client
	ledger  ledger.Ledger
	cluster state.Cluster
}

var errNoMember = nodeapi.Errorf(nodeapi.CodeNotReady, "this node is not a member of a cluster yet; wait, or ask another control plane")

func (s *Service) open() (session, error) {
	cluster := s.node.Store.Get().Cluster
	if cluster == nil {
		return session{}, errNoMember
	}
	api, err := s.node.API()
	if err != nil {
		return session{}, err
	}
	return session{Service: s, api: api, ledger: ledger.New(api), cluster: *cluster}, nil
}

// serve runs one call, and gives its failure a Code.
func serve[T any](s *Service, call func(session) (T, error)) (answer T, err error) {
	c, err := s.open()
	if err == nil {
		answer, err = call(c)
	}
	var none T
	switch {
	case err == nil:
		return answer, nil
	case nodeapi.CodeOf(err) != "":
		return none, err
	case errors.Is(err, kube.ErrConflict):
		return none, nodeapi.Errorf(nodeapi.CodeBusy, "another call changed the same record at the same moment; try again")
	case s.lacksQuorum():
		return none, nodeapi.Errorf(nodeapi.CodeNotReady, "the control plane's etcd has no quorum; start the control planes that are off. "+
			"If half or more have lost their data, only a snapshot restores the cluster")
	}
	return none, nodeapi.Errorf(nodeapi.CodeNotReady, "the control plane cannot use Kubernetes: %v; if that lasts, see `imgctl status`", err)
}

// lacksQuorum has a time limit of its own, as that of the call that failed may be over.
func (s *Service) lacksQuorum() bool {
	db, err := s.etcd()
	return err == nil && db.Status(context.Background()).State == nodeapi.EtcdNoQuorum
}
