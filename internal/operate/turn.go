package operate

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	// pollsPerRenewal makes it every 20 s, well within nodeapi.TurnTerm.
	pollsPerRenewal = 10
	turnCallTimeout = 30 * time.Second
)

var errTurnLost = errors.New("the turn to change the cluster has passed to another, so this run has stopped")

// takeTurn gets the right to restart nodes, and keeps it until endTurn.
func (r *rollout) takeTurn(ctx context.Context, s *survey) error {
	host, _ := os.Hostname() // Without one, the path alone tells holders apart.
	holder, unlock, err := r.holder(host)
	if err != nil {
		return err
	}
	order := nodeapi.TurnOrder{Holder: holder, What: fmt.Sprintf("`imgctl %s` on %s", r.command, host)}
	_, err = r.throughAny(ctx, s.members, func(ctx context.Context, client *nodeapi.Client) (nodeapi.Outcome, error) {
		return client.Turn(ctx, order)
	})
	if err != nil {
		unlock()
		return fmt.Errorf("take the turn to change the cluster: %w", err)
	}
	// The survey may have missed a slow control plane, which could be the only one up later.
	via := s.members
	for _, node := range s.list.Nodes {
		if _, known := first(via, func(m machine) bool { return m.claims(node) }); isControlPlane(node) && !known && node.Status != nil {
			if m, err := r.reach(ctx, s, node); err == nil {
				via = append(via[:len(via):len(via)], m)
			}
		}
	}
	stop := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() { r.keepTurn(ctx, stop, via, order) })
	r.endTurn = func() {
		defer unlock()
		// A renewal in flight ends first, or it could take the turn back.
		close(stop)
		renewing.Wait()
		order.Release = true
		if err := r.sendTurn(context.WithoutCancel(ctx), via, order); err != nil && nodeapi.CodeOf(err) != nodeapi.CodeConflict {
			r.warnf("the turn was not given back, and ends by itself within %s: %v", nodeapi.TurnTerm, err)
		}
	}
	return nil
}

func (r *rollout) keepTurn(ctx context.Context, stop <-chan struct{}, via []machine, order nodeapi.TurnOrder) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(pollsPerRenewal * ChangePoll):
		}
		// Other failures are expected: a change takes the API away for a while.
		if err := r.sendTurn(ctx, via, order); nodeapi.CodeOf(err) == nodeapi.CodeConflict {
			r.abort(fmt.Errorf("%w: %w", errTurnLost, err))
			return
		}
	}
}

func (r *rollout) sendTurn(ctx context.Context, via []machine, order nodeapi.TurnOrder) (err error) {
	for _, m := range via {
		limited, cancel := context.WithTimeout(ctx, turnCallTimeout)
		_, err = r.call(m).Turn(limited, order)
		cancel()
		if err == nil || nodeapi.CodeOf(err) == nodeapi.CodeConflict {
			break
		}
	}
	return err
}

// holder is the same for each run in one folder, so a run after a kill need not wait for the turn
// to lapse. The lock keeps two live runs from sharing it.
func (r *rollout) holder(host string) (holder string, unlock func(), err error) {
	path, err := filepath.Abs(r.options.File)
	if err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(filepath.Dir(path), "secrets", "turn.lock"))
	switch locked, lockErr := lock.TryLock(); {
	case lockErr != nil:
		return rand.Text(), func() {}, nil //nolint:nilerr // The folder may be read-only.
	case !locked:
		return "", nil, fmt.Errorf("another imgctl is changing the cluster from %s; wait for it to end", filepath.Dir(path))
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(host+"\x00"+path))), func() { _ = lock.Unlock() }, nil
}
