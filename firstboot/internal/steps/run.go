package steps

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/facts"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
)

const (
	// watchEvery is how often a ready node looks at its links.
	watchEvery = 10 * time.Second
	// How often the API server is asked for news. A kubelet waits 15 min for its certificate.
	busyTendEvery = 5 * time.Second
	idleTendEvery = time.Minute
	// reconnectEvery renews the daemon's own certificate long before it ends.
	reconnectEvery = 24 * time.Hour
)

// Run runs the steps, calls ready, and looks after the node until ctx ends. The steps start again
// whenever the node loses an address. All of it happens in turn, so none of it races.
func (n *Node) Run(ctx context.Context, ready func()) {
	for ctx.Err() == nil {
		err := n.Progress.Run(ctx, n.steps())
		if err == nil {
			ready()
		}
		for err == nil && sequence.Sleep(ctx, watchEvery) == nil {
			err = n.tend(ctx, idleTendEvery)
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
		return errors.Join(err, n.tend(ctx, busyTendEvery))
	}
}

// tend does what cannot wait for a step. Its only error is sequence.ErrRestart: whatever else
// fails is tried again the next time.
func (n *Node) tend(ctx context.Context, every time.Duration) error {
	known := n.Store.Get()
	if links, err := n.System.Links(); err == nil {
		if lost := facts.Missing(links, known.Addresses); len(lost) > 0 {
			n.Progress.Note("the node has lost " + list(lost))
			n.api = nil
			return sequence.ErrRestart
		}
	}
	if n.api == nil || !known.IsDone(configured) || time.Since(n.tendedAt) < every {
		return nil
	}
	n.tendedAt = time.Now()
	if time.Since(n.connectedAt) >= reconnectEvery {
		if err := n.connect(); err != nil {
			n.Progress.Note(err.Error())
		}
	}
	if n.approveErr = n.approveServing(ctx); n.approveErr == nil && every == idleTendEvery {
		_ = n.countControlPlanes(ctx)
	}
	return nil
}

// countControlPlanes remembers whether others have joined, by whatever means. Once the node's
// address is gone, there is nobody to ask.
func (n *Node) countControlPlanes(ctx context.Context) error {
	query := url.Values{
		"labelSelector":   {"node-role.kubernetes.io/control-plane"},
		"fieldSelector":   {"metadata.name!=" + n.Store.Get().Name},
		"resourceVersion": {"0"},
	}
	nodes, err := kube.Get[kube.List[kube.Object]](ctx, n.api, "/api/v1/nodes?"+query.Encode())
	others := len(nodes.Items) > 0
	if err != nil || others == n.Store.Get().OtherControlPlanes {
		return err
	}
	return n.Store.Update(func(s *state.State) { s.OtherControlPlanes = others })
}
