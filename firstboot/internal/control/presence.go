package control

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const askTimeout = 5 * time.Second

// ask returns the answer of the machine at host, and its ID.
func (s *Service) ask(ctx context.Context, host string, oldest int) (nodeapi.Answer, string, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return s.dial(host, oldest).Ask(ctx, nodeapi.Question{Nonce: rand.Text()})
}

// answersAt returns nil if the applicant itself answers at host.
func (s *Service) answersAt(ctx context.Context, caller nodeapi.Caller, host string) error {
	_, id, err := s.ask(ctx, host, s.node.Oldest())
	if err == nil && id != caller.MachineID {
		return errors.New("another machine answers there")
	}
	return err
}

// mayBeAt reports whether a machine answers at addr, be its credential revoked. A node of this
// cluster that is too busy to say who it is may be that machine.
func (s *Service) mayBeAt(ctx context.Context, machineID string, addr netip.Addr) bool {
	_, id, err := s.ask(ctx, addr.String(), 0)
	return id == machineID || nodeapi.CodeOf(err) != "" || ctx.Err() != nil
}

// presence is what Kubernetes knows of a name. What does not exist has no name.
type presence struct {
	node  kube.Node
	lease kube.Lease
}

func (c session) presenceOf(ctx context.Context, name string) (p presence, err error) {
	if p.node, err = kube.Get[kube.Node](ctx, c.api, kube.NodesPath+"/"+name); err != nil && !errors.Is(err, kube.ErrNotFound) {
		return p, err
	}
	if p.lease, err = kube.Get[kube.Lease](ctx, c.api, kube.LeasesPath+"/"+name); err != nil && !errors.Is(err, kube.ErrNotFound) {
		return p, err
	}
	return p, nil
}

func (p presence) hasNode() bool { return p.node.Metadata.Name != "" }

// leased reports whether a kubelet still renews the Lease. One whose clock was ahead leaves a time
// in the future, and then the node controller's verdict counts.
func (p presence) leased() bool {
	age := time.Since(p.lease.Spec.RenewTime)
	if age < -p.lease.Term() {
		return p.node.Readiness() != kube.Unknown
	}
	return age <= p.lease.Term()
}

// holds is leased, with time for a new holder's kubelet to start.
func (p presence) holds(claim ledger.Claim) bool {
	return p.leased() || time.Since(claim.Since).Abs() <= kube.DefaultLeaseTerm
}

func (p presence) healthy() bool { return p.leased() && p.node.Readiness() == kube.Ready }

// deleteNode deletes the Node that was read, and not one that a successor has registered since.
func (c session) deleteNode(ctx context.Context, p presence) error {
	if !p.hasNode() {
		return nil
	}
	return c.api.DeleteIf(ctx, kube.NodesPath+"/"+p.node.Metadata.Name, kube.Preconditions{UID: p.node.Metadata.UID})
}
