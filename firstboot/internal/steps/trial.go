package steps

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
)

// advance begins the change that is under way, or undoes one that has failed.
func (n *Node) advance(ctx context.Context) (sequel, error) {
	if n.Store.Get().CatchingUp {
		return n.installCatchUp(ctx)
	}
	change := n.Store.Get().Change
	if change == nil {
		return goOn, nil
	}
	kind := n.changeKinds()[change.Kind]
	if change.Failure == "" {
		next, err := n.begin(ctx, kind, *change)
		if err == nil || ctx.Err() != nil {
			return next, err
		}
		if err := n.giveUp(err.Error()); err != nil {
			return goOn, err
		}
	}
	if kind.undo == nil {
		return goOn, n.endChange(nil)
	}
	return kind.undo(ctx, *n.Store.Get().Change)
}

func (n *Node) begin(ctx context.Context, kind changeKind, change state.Change) (next sequel, err error) {
	switch {
	case kind.about == "":
		return goOn, fmt.Errorf("this image's release does not know the change %.40q", change.Kind)
	case change.Begun:
		return goOn, n.checkSlot(change)
	}
	if change.BootID == "" {
		n.Progress.Say("on an order, this node will " + kind.about)
	}
	if kind.begin != nil {
		if next, err = kind.begin(ctx, change); err != nil {
			return next, err
		}
	}
	if kind.finish == nil {
		// Until the reboot, the machine is not what the operator takes it for.
		n.rebooting.Store(next == rebootMachine)
		return next, n.endChange(nil)
	}
	// A machine that has yet to reboot has not begun, so a daemon that restarts before that sets out again.
	return next, n.editChange(func(c *state.Change) { c.Begun = next != rebootMachine })
}

func (n *Node) editChange(edit func(*state.Change)) error {
	return n.Store.Update(func(s *state.State) {
		change := *s.Change
		edit(&change)
		s.Change = &change
	})
}

func (n *Node) giveUp(reason string) error {
	reason = host.Redact(reason)
	n.Progress.Say(fmt.Sprintf("giving up the order to %s: %s", n.changeKinds()[n.Store.Get().Change.Kind].about, reason))
	return n.editChange(func(c *state.Change) { c.Failure = reason })
}

// endChange is the one write that keeps a change or ends its undoing, with whatever else must hold by then.
func (n *Node) endChange(also func(*state.State)) error {
	n.trialEnds = time.Time{}
	return n.Store.Update(func(s *state.State) {
		if also != nil {
			also(s)
		}
		s.LastChange, s.Change = &s.Change.Change, nil
		// Otherwise only that step's passing would clear it.
		if s.FirstError != nil && s.FirstError.Step == confirmStep {
			s.FirstError = nil
		}
	})
}

// confirmStep ends the steps, during a change only.
const confirmStep = "confirm"

// runSteps runs the steps and, during a change, gives that up unless they and its last step pass in time.
func (n *Node) runSteps(ctx context.Context) error {
	change := n.Store.Get().Change
	if change == nil || !change.Begun {
		return n.Progress.Run(ctx, n.steps())
	}
	if n.trialEnds.IsZero() {
		n.trialEnds = time.Now().Add(change.Limit)
	}
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// A step forgets what it waits for when it is stopped.
	timer := time.AfterFunc(time.Until(n.trialEnds), func() {
		status := n.Progress.Status()
		stop(fmt.Errorf("after %s the node was at %s: %s", change.Limit, status.Step, cmp.Or(status.Waiting, status.LastError, "it had not failed yet")))
	})
	defer timer.Stop()
	finish := func(ctx context.Context) error {
		if n.Store.Get().Change != nil {
			if err := n.changeKinds()[change.Kind].finish(ctx, *change); err != nil {
				return err
			}
		}
		return n.keepChange(ctx)
	}
	err := n.Progress.Run(limited, append(n.steps(), sequence.Step{Name: confirmStep, Run: n.tended(finish)}))
	if limited.Err() != nil && ctx.Err() == nil && n.Store.Get().Change != nil {
		return cmp.Or(n.giveUp(context.Cause(limited).Error()+n.lastWords(ctx, change.Excused)), err)
	}
	return err
}

func (n *Node) keepChange(ctx context.Context) error {
	if n.Store.Get().Change != nil {
		if err := n.endChange(nil); err != nil {
			return err
		}
	}
	n.Progress.Note("the change is kept")
	n.report(ctx)
	return nil
}

// reboot stops the pods first: systemd would wait minutes for an API server whose etcd it has stopped.
// The kubelet's gates stay closed, so that it starts only once its files are those of the slot that boots.
func (n *Node) reboot(ctx context.Context) {
	n.rebooting.Store(true)
	if err := cmp.Or(n.stopKubelet(ctx), n.stopContainers(ctx)); err != nil {
		n.Progress.Say("rebooting with pods running: " + err.Error())
	}
	n.Progress.Say("rebooting")
	for ctx.Err() == nil {
		if _, err := n.System.Run(ctx, "systemctl", "reboot"); err != nil && ctx.Err() == nil {
			n.Progress.Say("cannot reboot: " + err.Error())
		}
		_ = sequence.Sleep(ctx, sequence.RemindEvery)
	}
}
