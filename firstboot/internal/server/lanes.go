package server

import (
	"context"
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	// patience is how long a call waits for its turn before it is told to come back.
	patience = 10 * time.Second
	// sweepAbove exceeds the sources that a lane's room and rate let be active at once, so it bounds its memory.
	sweepAbove = 1024
)

// lanes keep the kinds of caller apart, so that none can use up what another needs.
type lanes struct{ operator, logs, bundles, images, election, controlPlanes, workers *lane }

func newLanes() lanes {
	return lanes{
		operator:      newLane(16, 64, 100),
		logs:          newLane(8, 16, 20),
		bundles:       newLane(1, 8, 10),
		images:        newLane(2, 16, 10),
		election:      newLane(16, 64, 100),
		controlPlanes: newLane(16, 64, 100),
		workers:       newLane(8, 256, 200),
	}
}

func (l lanes) pick(role pki.Role, path string, revoked bool) *lane {
	switch {
	case path == nodeapi.RunningImagePath:
		return l.images
	case role == pki.Worker || revoked:
		return l.workers
	case path == nodeapi.LogsPath:
		return l.logs
	case path == nodeapi.SupportPath:
		return l.bundles
	case path == nodeapi.PeerPath:
		return l.election
	case role == pki.Operator:
		return l.operator
	}
	return l.controlPlanes
}

// lane bounds calls. One source gets half of its room and of its rate: that leaves something for the
// others, and is still enough for a balancer that all workers come through.
type lane struct {
	turns chan struct{}

	mu      sync.Mutex
	all     *quota
	sources map[netip.Addr]*quota
}

// newLane serves so many calls at once, has room for so many with those that wait, and lets so many
// enter in a second.
func newLane(atOnce, room, perSecond int) *lane {
	return &lane{turns: make(chan struct{}, atOnce), all: newQuota(room, perSecond), sources: map[netip.Addr]*quota{}}
}

func (l *lane) enter(source netip.Addr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.sources[source]
	if own == nil {
		own = newQuota(l.all.room/2, l.all.rate.Burst()/2)
	}
	if !own.hasRoom() || !l.all.hasRoom() {
		return false
	}
	own.take()
	l.all.take()
	if l.sources[source] = own; len(l.sources) > sweepAbove {
		maps.DeleteFunc(l.sources, func(_ netip.Addr, q *quota) bool { return q.unused() })
	}
	return true
}

func (l *lane) leave(source netip.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all.present--
	l.sources[source].present--
}

func (l *lane) awaitTurn(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case l.turns <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *lane) endTurn() { <-l.turns }

type quota struct {
	present, room int
	rate          *rate.Limiter
}

func newQuota(room, perSecond int) *quota {
	return &quota{room: room, rate: rate.NewLimiter(rate.Limit(perSecond), perSecond)}
}

func (q *quota) hasRoom() bool { return q.present < q.room && q.rate.Tokens() >= 1 }

func (q *quota) unused() bool { return q.present == 0 && q.rate.Tokens() >= float64(q.rate.Burst()) }

func (q *quota) take() {
	q.present++
	q.rate.Reserve()
}
