package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// ChangePoll is the pause between two looks at a node that changes. Tests shorten it.
var ChangePoll = 2 * time.Second

// Pace says how fast a change of many nodes goes.
type Pace struct {
	// HealthTimeout is how long a node gives itself to be healthy again, and Timeout how long imgctl waits for one.
	HealthTimeout, Timeout time.Duration
	// MaxUnavailable is how many workers change at once.
	MaxUnavailable int
	// Drain is how long pods get to leave before a reboot. Zero evicts none.
	Drain time.Duration
	// HealthCommand is for sh, and runs after each node's reboot.
	HealthCommand string
}

// rollout is one command's change of many nodes. It keeps no progress of its own: the nodes' status
// says what is left, so running a command again resumes it.
type rollout struct {
	*Cluster
	pace    Pace
	command string
	// seen is the look that nodes comes from.
	seen  *survey
	nodes []*member

	// abort ends the command, and endTurn is set once it has the turn.
	abort   context.CancelCauseFunc
	endTurn func()
	// warnedOfOutage keeps that warning to one.
	warnedOfOutage bool
}

// roll runs a command's work, and gives up the turn if that took it.
func (c *Cluster) roll(ctx context.Context, command string, pace Pace, work func(context.Context, *rollout) error) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &rollout{Cluster: c, pace: pace, command: command, abort: abort}
	err := work(ctx, r)
	if r.endTurn != nil {
		r.endTurn()
	}
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, errTurnLost) {
		return cause
	}
	return err
}

// settle surveys the cluster once the changes that are under way have ended. It takes the turn as
// early as it can, so that it does not wait for another operator's changes.
func (r *rollout) settle(ctx context.Context, withTurn bool) error {
	awaited, deadline := map[string]bool{}, time.Now().Add(r.pace.Timeout)
	for patient := r.seen != nil; ; pause(ctx, ChangePoll) {
		s, err := r.survey(ctx)
		if err != nil {
			return err
		}
		unfit := s.takesOrders()
		if unfit == nil && withTurn && r.endTurn == nil {
			if err := r.takeTurn(ctx, s); err != nil {
				return err
			}
			continue // What was seen before the turn may be out of date.
		}
		r.noteChanging(s, awaited)
		patient = patient || len(awaited) > 0
		switch late := time.Now().After(deadline); {
		case len(awaited) > 0 && late:
			return fmt.Errorf("the change on %s has not ended within %s; look at `imgctl status`, or wait longer with --timeout",
				list(slices.Sorted(maps.Keys(awaited))), r.pace.Timeout)
		case len(awaited) > 0:
		case unfit == nil:
			r.seen, r.nodes = s, r.reachAll(ctx, s)
			return ctx.Err()
		case late || !patient || s.split() != nil:
			return unfit
		}
	}
}

// noteChanging keeps a node in awaited while it is silent, since a change may reboot it.
func (r *rollout) noteChanging(s *survey, awaited map[string]bool) {
	for _, row := range s.rows() {
		switch status := row.Status; {
		case status == nil || !row.Joined && s.listErr == nil:
		case status.Changing != nil && !awaited[row.label()]:
			awaited[row.label()] = true
			r.notef("%s: waiting for the end of a change (%s) that is under way", row.label(), status.Changing.Kind)
		case status.Changing == nil && (status.Ready || status.Stuck):
			delete(awaited, row.label())
		}
	}
}

// canPass reports whether the same call may succeed later, or through another control plane.
func canPass(err error) bool {
	code := nodeapi.CodeOf(err)
	return errors.Is(err, nodeapi.ErrUnreachable) || code == nodeapi.CodeNotReady || code == nodeapi.CodeBusy
}

type clusterCall func(context.Context, *nodeapi.Client) (nodeapi.Outcome, error)

// throughAny makes a call through the first of the machines that can serve it, and tries again while
// the API is away.
func (r *rollout) throughAny(ctx context.Context, via []machine, call clusterCall) (outcome nodeapi.Outcome, err error) {
	limit := r.pace.Timeout + r.pace.Drain
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for told := false; limited.Err() == nil; pause(limited, ChangePoll) {
		for _, m := range via {
			if outcome, err = call(limited, r.call(m)); !canPass(err) {
				return outcome, err
			}
		}
		if !told {
			told = true
			r.notef("Waiting for a control plane: %v", err)
		}
	}
	return outcome, cmp.Or(ctx.Err(), fmt.Errorf("no control plane could serve within %s: %w", limit, cmp.Or(err, limited.Err())))
}

// tell makes a call through any control plane, and shows its warnings.
func (r *rollout) tell(ctx context.Context, call clusterCall) (nodeapi.Outcome, error) {
	via := slices.Clone(r.seen.members)
	for _, n := range answering(controlPlanes(r.nodes)) {
		if !slices.ContainsFunc(via, func(m machine) bool { return m.host == n.host }) {
			via = append(via, n.machine)
		}
	}
	outcome, err := r.throughAny(ctx, via, call)
	r.warnOf(outcome)
	return outcome, err
}

func (c *Cluster) warnOf(outcome nodeapi.Outcome) {
	for _, warning := range outcome.Warnings {
		c.warnf("%s", warning)
	}
}
