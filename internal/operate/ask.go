package operate

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	askTimeout = 10 * time.Second
	// grace is how long the other machines are waited for once a control plane has answered.
	grace = 2 * time.Second
	// callsAtOnce keeps a large cluster within the limit on open files.
	callsAtOnce = 128
)

// machine is what asking a source gave.
type machine struct {
	source
	addresses []netip.Addr
	// proven is the role in its certificate. What its status says of that counts for nothing.
	proven nodeconfig.Role
	status nodeapi.Status
	err    error
}

func (m machine) answered() bool { return m.err == nil }

func (m machine) isControlPlane() bool { return m.answered() && m.proven == nodeconfig.ControlPlane }

// isMember reports whether it is a control plane that can speak for a cluster.
func (m machine) isMember() bool {
	return m.isControlPlane() && m.status.ClusterID != "" && !m.status.Removed
}

func (m machine) String() string {
	if m.status.Name == "" {
		return m.host
	}
	return fmt.Sprintf("%s (%s)", m.status.Name, m.host)
}

func (c *Cluster) call(m machine) *nodeapi.Client { return c.client(m.host, m.proven) }

func (c *Cluster) ask(ctx context.Context, s source) machine {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	m := machine{source: s, err: s.unasked}
	if s.host != "" {
		m.addresses, _ = lookUp(ctx, s.host) // The call reports a name that does not resolve.
	}
	if m.err != nil {
		return m
	}
	m.proven = nodeconfig.ControlPlane
	if m.status, m.err = c.call(m).Status(ctx); errors.Is(m.err, pki.ErrWrongRole) {
		m.proven = nodeconfig.Worker
		m.status, m.err = c.call(m).Status(ctx)
	}
	if m.err != nil && ctx.Err() != nil {
		m.err = fmt.Errorf("node %s does not answer in time; check the address, and look at the node's console", s.host)
	}
	return m
}

// askAll asks the sources at once, so that dead machines cost little more than one.
func (c *Cluster) askAll(ctx context.Context, sources []source) []machine {
	hurried, hurry := context.WithCancel(ctx)
	defer hurry()
	startGrace := sync.OnceFunc(func() { time.AfterFunc(grace, hurry) })
	machines := make([]machine, len(sources))
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for i, s := range sources {
		group.Go(func() error {
			if s.given {
				machines[i] = c.ask(ctx, s)
			} else {
				machines[i] = c.ask(hurried, s)
			}
			if machines[i].isControlPlane() {
				startGrace()
			}
			return nil
		})
	}
	_ = group.Wait() // Each machine holds its own error.
	return machines
}

// votes reports whether an etcd member is part of a working quorum.
func votes(etcd *nodeapi.EtcdStatus) bool {
	return etcd != nil && (etcd.State == nodeapi.EtcdLeader || etcd.State == nodeapi.EtcdVoter)
}
