package operate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// pollsUntilLost is how often a ready node may show no trace of an order that it took.
const pollsUntilLost = 30

// unchangedError marks a failure after which a node is known to be as it was.
type unchangedError struct{ error }

func (e unchangedError) Unwrap() error { return e.error }

func (r *rollout) address(n *member, order nodeapi.ChangeOrder) nodeapi.ChangeOrder {
	order.MachineID, order.ID, order.Limit = n.node.MachineID, rand.Text(), r.pace.HealthTimeout
	return order
}

// check has a node say whether it would take an order.
func (r *rollout) check(ctx context.Context, n *member, order nodeapi.ChangeOrder) error {
	order.DryRun = true
	outcome, err := r.call(n.machine).Change(ctx, r.address(n, order))
	if err != nil {
		return fmt.Errorf("%s would not take the change, so nothing was changed: %w", n, err)
	}
	for _, warning := range outcome.Warnings {
		r.warnf("%s: %s", n, warning)
	}
	return nil
}

// change gives a node an order, and waits until that has ended and the node is ready.
func (r *rollout) change(ctx context.Context, n *member, order nodeapi.ChangeOrder) error {
	order, wasReady := r.address(n, order), n.status.Ready
	limited, cancel := context.WithTimeout(ctx, r.pace.Timeout)
	defer cancel()
	if err := r.send(limited, n, order); err != nil {
		err = fmt.Errorf("%s did not take the change (%s): %w", n, order.Kind, err)
		if canPass(err) || limited.Err() != nil {
			return err // The order may have arrived.
		}
		return unchangedError{err}
	}
	ended, err := r.awaitEnd(limited, n, order.ID)
	switch {
	case err != nil || order.Kind == nodeapi.ChangeForget && ended.Failure == "":
		return err
	case ended.Failure == "":
		return r.awaitReady(limited, n)
	}
	failure := unchangedError{fmt.Errorf("%s gave up the change (%s): %s", n, order.Kind, ended.Failure)}
	// Going back makes a node no readier than it was, and a restore has no way back.
	if wasReady && order.Restore == "" {
		r.notef("%s: gave up the change; waiting until it is ready again", n)
		if err := r.awaitReady(limited, n); err != nil {
			return errors.Join(failure, err)
		}
		return fmt.Errorf("%w\n%s is ready again, as it was before. The rollout has stopped; mend the cause, and run the command again", failure, n)
	}
	return failure
}

// send repeats an order whose answer was lost, which its ID makes harmless.
func (r *rollout) send(ctx context.Context, n *member, order nodeapi.ChangeOrder) error {
	for told := false; ; told = true {
		_, err := r.call(n.machine).Change(ctx, order)
		if !canPass(err) {
			return err
		}
		if !told {
			r.notef("%s: has not taken the order yet: %v", n, err)
		}
		if pause(ctx, ChangePoll); ctx.Err() != nil {
			return err
		}
	}
}

func (r *rollout) awaitEnd(ctx context.Context, n *member, id string) (ended nodeapi.Change, err error) {
	traceless := 0
	err = r.watch(ctx, n, func(status nodeapi.Status) (bool, error) {
		if last := status.LastChange; last != nil && last.ID == id && (status.Changing == nil || status.Changing.ID != id) {
			ended = *last
			return true, nil
		}
		if !status.Ready || status.Changing != nil {
			traceless = 0
		} else if traceless++; traceless > pollsUntilLost {
			return false, fmt.Errorf("%s no longer knows of the order that it took; look at `imgctl logs %s`, and run the command again", n, n)
		}
		return false, nil
	})
	return ended, err
}

func (r *rollout) awaitReady(ctx context.Context, n *member) error {
	return r.watch(ctx, n, func(status nodeapi.Status) (bool, error) {
		if status.Stuck && status.Changing == nil {
			return false, fmt.Errorf("%s is stuck: %s", n, cmp.Or(status.LastError, status.FirstError))
		}
		return status.Ready && status.Changing == nil, nil
	})
}

// watch shows a node's steps until done. It is silent while firstbootd restarts or the machine reboots.
func (r *rollout) watch(ctx context.Context, n *member, done func(nodeapi.Status) (bool, error)) error {
	for shown := "no answer"; ; pause(ctx, ChangePoll) {
		status, err := r.call(n.machine).Status(ctx)
		state := "no answer"
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("%s was not done within %s (last seen: %s), and carries on by itself; look at `imgctl status`, "+
				"then run the command again, perhaps with a longer --timeout", n, r.pace.Timeout, shown)
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, nodeapi.ErrCredentialRefused):
			state = err.Error()
		case err != nil:
		case status.MachineID == "":
			state = progressOf(status)
		case status.MachineID != n.node.MachineID:
			state = "another machine answers at " + n.host
		default:
			n.status, state = status, progressOf(status)
			if finished, err := done(status); finished || err != nil {
				return err
			}
		}
		if state != shown {
			shown = state
			r.notef("%s: %s", n, state)
		}
	}
}

func progressOf(status nodeapi.Status) string {
	step := Row{Status: &status}.step()
	if reason := cmp.Or(status.Waiting, status.LastError); reason != "" {
		return step + "; " + reason
	}
	return step
}
