package steps

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/facts"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
)

const (
	// watchEvery is how often a ready node looks after itself and its cluster, and busyTendEvery one that is not.
	watchEvery    = 10 * time.Second
	busyTendEvery = 3 * time.Second
	countEvery    = time.Minute
	// reconnectEvery renews the daemon's own certificate long before it ends.
	reconnectEvery = 24 * time.Hour
)

// Run runs the steps, calls ready, and looks after the node until ctx ends or the daemon must start
// anew. The steps start again on an order, and whenever something that they settled no longer holds.
// All of it happens in turn, so none of it races.
func (n *Node) Run(ctx context.Context, ready func()) {
	for ctx.Err() == nil {
		round, interrupt := context.WithCancel(ctx)
		n.interrupt.Store(&interrupt)
		switch next, err := n.advance(ctx); {
		case err != nil:
			n.Progress.Say("cannot go on with the change: " + host.Redact(err.Error()))
			_ = sequence.Sleep(round, watchEvery)
		case next == restartDaemon:
			interrupt()
			return
		case next == rebootMachine:
			n.reboot(ctx)
		case n.runSteps(round) == nil:
			ready()
			n.watch(round)
		}
		interrupt()
	}
}

func (n *Node) watch(ctx context.Context) {
	for shown := ""; ; {
		n.renewServingCert(ctx)
		n.renewWhenDue(ctx)
		if now := summary(n.Status(ctx)); now != shown && ctx.Err() == nil {
			shown = now
			n.Progress.Say(now)
		}
		if sequence.Sleep(ctx, watchEvery) != nil || n.tend(ctx) != nil {
			return
		}
	}
}

// tended makes a step that fails look after the node before it is tried again.
func (n *Node) tended(step func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := step(ctx)
		if err == nil || errors.Is(err, sequence.ErrRestart) {
			return err
		}
		return errors.Join(err, n.tend(ctx))
	}
}

// tend does what cannot wait for a step. Its only error is sequence.ErrRestart: whatever else
// fails is tried again the next time.
func (n *Node) tend(ctx context.Context) error {
	links, linksErr := n.System.Links()
	if linksErr == nil && n.lostAddress(links) || n.undone() {
		n.clients.Store(nil)
		return sequence.ErrRestart
	}
	n.refreshWhenDue(ctx)
	if err := n.keepNetwork(links); err == nil {
		n.networkErr = ""
	} else if err.Error() != n.networkErr {
		n.networkErr = err.Error()
		n.Progress.Note(n.networkErr)
	}
	if _, err := n.API(); err != nil || n.isWorker() || time.Since(n.tendedAt) < busyTendEvery {
		return nil
	}
	n.tendedAt = time.Now()
	if time.Since(n.clients.Load().made) >= reconnectEvery {
		if err := n.connect(); err != nil {
			n.Progress.Note(err.Error())
		}
	}
	if n.forgotten.Swap(false) {
		_ = n.Control.Register(ctx, n.joinRequest()) // The next sync tells whether that worked.
	}
	if n.tendErr = n.Control.Tend(ctx); n.tendErr == nil && time.Since(n.countedAt) >= countEvery {
		_ = n.countControlPlanes(ctx)
	}
	return nil
}

func (n *Node) lostAddress(links []host.Link) bool {
	lost := facts.Missing(links, n.Store.Get().Addresses)
	if len(lost) > 0 {
		n.Progress.Note("the node has lost " + list(lost))
	}
	return len(lost) > 0
}

// undone reports, and says, whether something else that a step settled no longer holds.
func (n *Node) undone() bool {
	known := n.Store.Get()
	if reason := n.reasonToRejoin(); reason != "" {
		n.Progress.Note(reason + ", so it joins again")
		return n.Store.Update(func(s *state.State) { s.Done = without(s.Done, admitted) }) == nil
	}
	return known.Removed || n.clients.Load() != nil && n.lostEtcdData()
}

// countControlPlanes remembers whether others have joined, by whatever means. Once the node's
// address is gone, there is nobody to ask.
func (n *Node) countControlPlanes(ctx context.Context) error {
	n.countedAt = time.Now()
	query := url.Values{
		"labelSelector":   {"node-role.kubernetes.io/control-plane"},
		"fieldSelector":   {"metadata.name!=" + n.Store.Get().Name},
		"resourceVersion": {"0"},
	}
	nodes, err := kube.Get[kube.List[kube.Object]](ctx, n.api(), "/api/v1/nodes?"+query.Encode())
	others := len(nodes.Items) > 0
	if err != nil || others == n.Store.Get().OtherControlPlanes {
		return err
	}
	return n.Store.Update(func(s *state.State) { s.OtherControlPlanes = others })
}
