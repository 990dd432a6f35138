package sequence

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	firstPause   = 100 * time.Millisecond
	pollEvery    = time.Second
	maxPeerPause = 20 * time.Second
	// RemindEvery is how often a message that still holds is repeated, for whoever comes late.
	RemindEvery = time.Minute
)

// Progress is where the steps stand. While Run runs, others than the steps may only call Status, Say and Note.
type Progress struct {
	store *state.Store
	say   func(string)

	lastSaid string
	lastTime time.Time

	mu     sync.Mutex
	status nodeapi.Status
	took   map[string]time.Duration
}

// New returns a Progress that keeps the first error in store and tells people through say.
func New(store *state.Store, say func(string)) *Progress {
	return &Progress{store: store, say: say, took: map[string]time.Duration{}}
}

// Status returns the part of a node's status that is about its steps.
func (p *Progress) Status() nodeapi.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

// Took returns how long each step took when it first passed since the daemon started.
func (p *Progress) Took() map[string]time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.took)
}

func (p *Progress) passed(step string, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, again := p.took[step]; !again {
		p.took[step] = took
	}
}

// Detail says which part of the current step runs.
func (p *Progress) Detail(detail string) {
	if p.Status().Step.Detail != detail {
		p.update(func(s *nodeapi.Status) { s.Step.Detail, s.Waiting = detail, "" })
		p.say(p.Status().Step.String())
	}
}

// Say tells people something about the node.
func (p *Progress) Say(text string) { p.say(text) }

// Note tells people something about the current step.
func (p *Progress) Note(text string) { p.say(p.Status().Step.String() + ": " + text) }

// Await polls until check names nothing left to wait for. Giving up after limit turns a long wait
// into the step's error; the step is then tried again.
func (p *Progress) Await(ctx context.Context, limit time.Duration, check func() (waitingFor string, err error)) error {
	return p.await(ctx, limit, check, func(time.Duration) time.Duration { return pollEvery })
}

// AwaitSoon is Await for a cheap check of this machine alone that a first boot waits on. It starts with short pauses.
func (p *Progress) AwaitSoon(ctx context.Context, limit time.Duration, check func() (waitingFor string, err error)) error {
	return p.await(ctx, limit, check, func(waited time.Duration) time.Duration { return min(firstPause+waited/32, pollEvery) })
}

// AwaitPeers is Await for a check that calls other machines. It slows down, with jitter, so that
// many nodes that wait do not swamp a control plane that starts.
func (p *Progress) AwaitPeers(ctx context.Context, limit time.Duration, check func() (waitingFor string, err error)) error {
	return p.await(ctx, limit, check, func(waited time.Duration) time.Duration { return jitter(min(pollEvery+waited/16, maxPeerPause)) })
}

func (p *Progress) await(ctx context.Context, limit time.Duration, check func() (string, error), pause func(waited time.Duration) time.Duration) error {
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
		if err := Sleep(ctx, pause(time.Since(start))); err != nil {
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
