package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	// roundPause is the longest time between two rounds of all claims.
	roundPause = 30 * time.Second
	// registerGrace is how long after a join each Tend looks for the new Node.
	registerGrace = 5 * time.Minute
)

// tending is what Tend remembers.
type tending struct {
	// due has the next Tend make a round.
	due atomic.Bool

	mu        sync.Mutex
	lastRound time.Time
	refusals  map[string]bool
	watch     watch
	// dnsReplicas is the number of DNS servers that was last seen to.
	dnsReplicas int

	scheduledAt    time.Time
	snapshotFailed bool
}

// Tend approves kubelets' serving certificates, puts labels on Nodes, scales CoreDNS, saves snapshots, and removes
// workers that have vanished. Call it every few seconds: as a rule it is one read from the API server's memory.
func (s *Service) Tend(ctx context.Context) error {
	t := &s.tending
	t.mu.Lock()
	defer t.mu.Unlock()
	c, err := s.open()
	if err != nil {
		t.watch = watch{}
		return err
	}
	s.snapshotWhenDue(ctx)
	requests, err := c.api.PendingServingRequests(ctx)
	if err != nil {
		t.watch = watch{}
		return fmt.Errorf("list the kubelets' certificate requests: %w", err)
	}
	approveErr := c.approveServing(ctx, requests)
	if !t.due.Swap(false) && time.Since(t.lastRound) < roundPause {
		return approveErr
	}
	t.lastRound = time.Now()
	return errors.Join(approveErr, c.round(ctx))
}

func (c session) round(ctx context.Context) error {
	nodes, claims, err := c.nodesAndClaims(ctx)
	if err != nil {
		c.tending.watch = watch{}
		c.tending.due.Store(true)
		return fmt.Errorf("list the nodes: %w", err)
	}
	// There are none before the founder has registered, and an empty list must not replace the copy.
	if len(claims) == 0 {
		return nil
	}
	return errors.Join(c.mark(ctx, claims, nodes), c.roster.save(holdersOf(claims)), c.mendRecord(ctx, claims), c.removeVanished(ctx, claims),
		c.scaleDNS(ctx, len(nodes)))
}

// nodesAndClaims reads the claims last, and not from the cache, so that no Node gets the labels of
// its name's previous holder. The API server still answers from memory once that has caught up.
func (c session) nodesAndClaims(ctx context.Context) (map[string]kube.Metadata, []ledger.Claim, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	nodes := map[string]kube.Metadata{}
	if err := kube.EachMetadata(ctx, c.api, kube.NodesPath+"?"+kube.FromCache, func(m kube.Metadata) { nodes[m.Name] = m }); err != nil {
		return nil, nil, err
	}
	claims, err := c.ledger.Claims(ctx)
	return nodes, claims, err
}

func (c session) mark(ctx context.Context, claims []ledger.Claim, nodes map[string]kube.Metadata) error {
	var errs []error
	for _, claim := range claims {
		node, exists := nodes[claim.Name]
		if !exists && time.Since(claim.Since).Abs() < registerGrace {
			c.tending.due.Store(true)
		}
		if !exists || hasAll(node.Labels, claim.Labels) && hasAll(node.Annotations, claim.Annotations) {
			continue
		}
		if err := c.api.Mark(ctx, kube.NodesPath+"/"+claim.Name, claim.Labels, claim.Annotations); err != nil && !errors.Is(err, kube.ErrNotFound) {
			c.tending.due.Store(true)
			errs = append(errs, fmt.Errorf("label the Node %s: %w", claim.Name, err))
		}
	}
	return errors.Join(errs...)
}

func hasAll(have, want map[string]string) bool {
	for key, value := range want {
		if got, ok := have[key]; !ok || got != value {
			return false
		}
	}
	return true
}

// mendRecord finishes the work of a control plane that died between writing a claim and the Record.
func (c session) mendRecord(ctx context.Context, claims []ledger.Claim) error {
	controlPlanes := slices.DeleteFunc(slices.Clone(claims), func(claim ledger.Claim) bool { return claim.Role != pki.ControlPlane })
	record, version, err := c.ledger.Cached().Record(ctx)
	if err == nil && version != "" && !slices.Equal(record.ControlPlanes, firstAddresses(controlPlanes)) {
		_, err = c.refreshRecord(ctx)
	}
	return err
}
