// Package sequence runs a list of steps until each has passed, and tells how far it has come.
package sequence

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	firstBackoff = 2 * time.Second
	maxBackoff   = time.Minute
)

// Step is one step. It runs on every boot, and again after each failure, so it must be idempotent.
type Step struct {
	Name string
	Run  func(context.Context) error
}

type stuckError struct{ error }

func (e stuckError) Unwrap() error { return e.error }

// Stuck marks an error that only the operator can cure.
func Stuck(err error) error { return stuckError{err} }

// ErrRestart is what a step returns when the outcome of an earlier one no longer holds.
var ErrRestart = errors.New("the steps must start again")

// Run runs the steps in order. It returns nil when all have passed, ErrRestart when one does, or
// else when ctx ends.
func (p *Progress) Run(ctx context.Context, steps []Step) error {
	for i, step := range steps {
		p.begin(nodeapi.Step{Number: i + 1, Total: len(steps), Name: step.Name})
		start := time.Now()
		for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
			err := step.Run(ctx)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if errors.Is(err, ErrRestart) {
				return ErrRestart
			}
			if err == nil {
				err = p.forgetError(step.Name)
			}
			if err == nil {
				p.passed(step.Name, time.Since(start))
				break
			}
			p.fail(step.Name, err)
			if err := Sleep(ctx, jitter(backoff)); err != nil {
				return err
			}
		}
	}
	p.update(func(s *nodeapi.Status) { *s = nodeapi.Status{Step: s.Step, Ready: true} })
	return nil
}

func (p *Progress) begin(step nodeapi.Step) {
	p.update(func(s *nodeapi.Status) { *s = nodeapi.Status{Step: step} })
	p.say(step.String())
	if first := p.store.Get().FirstError; first != nil && first.Step == step.Name {
		p.update(func(s *nodeapi.Status) { s.FirstError = first.Message })
		p.Note("first error, from an earlier start: " + first.Message)
	}
}

func (p *Progress) fail(step string, err error) {
	message := host.Redact(err.Error())
	_, stuck := errors.AsType[stuckError](err)
	first := p.Status().FirstError
	if first == "" {
		first = message
	}
	p.update(func(s *nodeapi.Status) { s.Waiting, s.FirstError, s.LastError, s.Stuck = "", first, message, stuck })
	if p.store.Get().FirstError == nil {
		// A disk that cannot take this is what the step itself will report.
		_ = p.store.Update(func(s *state.State) { s.FirstError = &state.StepError{Step: step, Message: first} })
	}
	if first != message {
		message += "\n  the first error was: " + first
	}
	p.remind("error: " + message)
}

func (p *Progress) forgetError(step string) error {
	if first := p.store.Get().FirstError; first == nil || first.Step != step {
		return nil
	}
	return p.store.Update(func(s *state.State) { s.FirstError = nil })
}

// jitter shortens a pause by up to a half, so that machines that failed together do not retry together.
func jitter(d time.Duration) time.Duration { return d - rand.N(d/2) }

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
