package steps

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	// lastMoment is how close to their end a control plane renews its certificates without waiting for its turn.
	lastMoment   = 3 * 24 * time.Hour
	renewalEvery = time.Minute
	renewalLimit = 15 * time.Minute
)

// Certificates lists the node's Kubernetes certificates.
func (n *Node) Certificates() []nodeapi.Expiry { return kube.Expiries(n.Root, !n.isWorker()) }

func (n *Node) certificatesEndWithin(margin time.Duration) bool {
	all := n.Certificates()
	// kubeadm signs nothing with a CA that has ended.
	return slices.ContainsFunc(all, func(e nodeapi.Expiry) bool { return e.RenewedBy == kube.ByFirstbootd && e.Left < margin }) &&
		!slices.ContainsFunc(all, func(e nodeapi.Expiry) bool { return e.RenewedBy == "" && e.Left < 0 })
}

// renewWhenDue gives this control plane the order to renew, once no other is down for that or anything else.
func (n *Node) renewWhenDue(ctx context.Context) {
	if n.isWorker() || time.Since(n.renewalCheckedAt) < renewalEvery {
		return
	}
	n.renewalCheckedAt = time.Now()
	if !n.certificatesEndWithin(nodeapi.RenewBefore) {
		return
	}
	if err := n.Control.TakeTurn(ctx, "a renewal of certificates"); err == nil || n.certificatesEndWithin(lastMoment) {
		// If the node is busy, the next look finds them as they are.
		_ = n.take(nodeapi.ChangeOrder{ID: rand.Text(), Kind: nodeapi.ChangeCertificates, Limit: renewalLimit}, n.failingComponents(ctx))
	}
}

func (n *Node) beginRenewal(ctx context.Context, _ state.Change) (sequel, error) {
	if err := n.checkCAs(ctx); err != nil {
		return goOn, err
	}
	return goOn, n.Store.Update(func(s *state.State) { s.Renewing = true })
}

// checkCAs keeps kubeadm from making a new CA or key in the place of one that it cannot read.
func (n *Node) checkCAs(context.Context) error {
	for _, path := range control.SharedKeyPaths {
		if data, err := n.Root.ReadFile(path); err != nil || len(data) == 0 {
			return sequence.Stuck(fmt.Errorf("%s is gone or empty, so no certificate can be renewed; copy it from another control plane", path))
		}
	}
	_, err := kube.LoadCA(n.Root)
	if err == nil {
		_, err = kube.LoadEtcdCA(n.Root)
	}
	return err
}
