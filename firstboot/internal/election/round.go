package election

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const otherAttempt = "this machine's other attempt to found or join"

// Round makes one attempt to join or found. It returns "" and nil once the disk records a cluster;
// until then the caller repeats it, with jitter. Either result says what is in the way.
func (e *Elector) Round(ctx context.Context) (waitingFor string, err error) {
	if e.unrecorded.CompareAndSwap(true, false) {
		return "", e.found()
	}
	if e.isMember() {
		return "", nil
	}
	waitingFor, err = e.attempt(ctx)
	if e.isMember() {
		return "", nil
	}
	if ctx.Err() != nil && err == nil {
		return "", ctx.Err()
	}
	return waitingFor, err
}

func (e *Elector) attempt(ctx context.Context) (waitingFor string, err error) {
	v := e.look(ctx)
	replies := e.survey(ctx, v)
	if found := members(replies); len(found) > 0 {
		return e.join(ctx, found)
	}
	if v.barred != "" {
		return "a cluster to join: " + v.barred, nil
	}
	// To stand without hope would only keep this machine busy, and in the way of an order to another.
	if objections := e.objections(v, nil, replies); objections != "" {
		return "a member to join, or every peer's consent to a new cluster: " + objections + overrideHint(v, replies), nil
	}
	if e.settings.Manual {
		return "an order to found the cluster, as controlPlane.bootstrap is manual; run `imgctl bootstrap`", nil
	}
	if v.own != "" && v.own != v.Entries[0] {
		return "the first peer, " + v.Entries[0] + ", to found the cluster; its status says what it waits for", nil
	}
	objections, err := e.stand(ctx, v, nil)
	if objections != "" {
		return "every peer's consent to a new cluster: " + objections, nil
	}
	return "", err
}

// join tries each member in turn. The machine is busy for as long as an admission could be
// recorded, so it waits for World.Join however late that returns.
func (e *Elector) join(ctx context.Context, found []reply) (waitingFor string, err error) {
	if !e.busy.CompareAndSwap(false, true) {
		return otherAttempt, nil
	}
	defer e.busy.Store(false)
	var failure error
	for _, member := range found {
		if e.isMember() {
			break
		}
		err := e.world.Join(ctx, member.host)
		if err != nil && (failure == nil || isPassing(failure) && !isPassing(err)) {
			failure = fmt.Errorf("join through %s: %w", member.host, err)
		}
	}
	if failure != nil {
		return "", failure
	}
	return "this machine's membership to be recorded", nil
}

// isPassing tells a fault of one member from the cluster's refusal, which says more.
func isPassing(err error) bool {
	var refusal *nodeapi.Error
	return !errors.As(err, &refusal) || refusal.Code == nodeapi.CodeNotReady || refusal.Code == nodeapi.CodeBusy
}

func overrideHint(v view, replies []reply) string {
	var flags strings.Builder
	for _, r := range replies {
		if r.err != nil && slices.Contains(v.Entries, r.host) {
			flags.WriteString(" --without " + r.host)
		}
	}
	if flags.Len() == 0 {
		return ""
	}
	return "; start the silent ones or, only if they were never members and stay off, run `imgctl bootstrap --node " + v.own + flags.String() + "`"
}
