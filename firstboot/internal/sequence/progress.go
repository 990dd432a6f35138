package sequence

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	pollEvery = time.Second
	// RemindEvery is how often a message that still holds is repeated, for whoever comes late.
	RemindEvery = time.Minute
)

// Progress is where the steps stand. Only Status may be called while Run runs, except by the steps.
type Progress struct {
	store *state.Store
	say   func(string)

	lastSaid string
	lastTime time.Time

	mu     sync.Mutex
	status nodeapi.Status
}

// New returns a Progress that keeps the first error in store and tells people through say.
func New(store *state.Store, say func(string)) *Progress { return &Progress{store: store, say: say} }

// Status returns the part of a node's status that is about its steps.
func (p *Progress) Status() nodeapi.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

// Detail says which part of the current step runs.
func (p *Progress) Detail(detail string) {
	if p.Status().Step.Detail != detail {
		p.update(func(s *nodeapi.Status) { s.Step.Detail, s.Waiting = detail, "" })
		p.say(p.Status().Step.String())
	}
}

// Note tells people something about the current step.
func (p *Progress) Note(text string) { p.say(p.Status().Step.String() + ": " + text) }

// Await polls until check names nothing left to wait for. Giving up after limit turns a long wait
// into the step's error; the step is then tried again.
func (p *Progress) Await(ctx context.Context, limit time.Duration, check func() (waitingFor string, err error)) error {
	defer p.update(func(s *nodeapi.Status) { s.Waiting = "" })
	for start := time.Now(); ; {
		reason, err := check()
		if err != nil || reason == "" {
			return err
		}
		if time.Since(start) >= limit {
			return fmt.Errorf("waited %s for %s", limit, reason)
		}
		p.update(func(s *nodeapi.Status) { s.Waiting = host.Redact(reason) })
		p.remind("waiting for " + reason)
		if err := Sleep(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// remind is Note for what repeats.
func (p *Progress) remind(text string) {
	line := p.Status().Step.String() + ": " + text
	if line != p.lastSaid || time.Since(p.lastTime) >= RemindEvery {
		p.lastSaid, p.lastTime = line, time.Now()
		p.say(line)
	}
}

func (p *Progress) update(change func(*nodeapi.Status)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.status)
}
