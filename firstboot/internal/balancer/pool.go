package balancer

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

// A server that loses power sends no reset, so its clients would wait for TCP to give up. These
// free them after 14 s at most, well within the 50 s that a Node may be silent.
const (
	probeInterval = 2 * time.Second
	probeTimeout  = 4 * time.Second
	maxStrikes    = 3
)

type server struct {
	addr          netip.AddrPort
	probed, ready bool
	// strikes counts the probes that it has failed, while another was ready, since it last passed one.
	strikes int
	// life ends when the connections made so far must close.
	life context.Context
	cut  context.CancelFunc
}

// pool is the listed servers and what is known of them.
type pool struct {
	root  host.Root
	log   *slog.Logger
	probe func(context.Context, netip.AddrPort) error

	mu          sync.Mutex
	servers     []*server
	turn        int
	listProblem string
}

func (p *pool) watch(ctx context.Context) {
	for tick := time.Tick(probeInterval); ctx.Err() == nil; {
		p.refresh(ctx)
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}

// refresh reads the list and probes each server once.
func (p *pool) refresh(ctx context.Context) {
	p.mu.Lock()
	p.followList()
	servers := p.servers
	p.mu.Unlock()

	var probes sync.WaitGroup
	for _, s := range servers {
		probes.Go(func() {
			limited, cancel := context.WithTimeout(ctx, probeTimeout)
			defer cancel()
			if err := p.probe(limited, s.addr); ctx.Err() == nil {
				p.record(s, err)
			}
		})
	}
	probes.Wait()
	p.strike()
}

// followList needs the lock.
func (p *pool) followList() {
	addrs, err := readServers(p.root)
	if err != nil {
		if err.Error() != p.listProblem {
			p.log.Warn("cannot read the list of API servers; keeping those known", "known", len(p.servers), "error", err)
		}
		p.listProblem = err.Error()
		return
	}
	p.listProblem = ""
	var servers []*server
	for _, s := range p.servers {
		if slices.Contains(addrs, s.addr) {
			servers = append(servers, s)
			continue
		}
		p.log.Info("API server left the list; closing its connections", "server", s.addr)
		s.cut()
	}
	for _, addr := range addrs {
		if !slices.ContainsFunc(servers, func(s *server) bool { return s.addr == addr }) {
			s := &server{addr: addr}
			s.life, s.cut = context.WithCancel(context.Background())
			servers = append(servers, s)
		}
	}
	p.servers = servers
}

func (p *pool) record(s *server, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err == nil && !s.ready:
		p.log.Info("API server is ready", "server", s.addr)
		s.strikes = 0
	case err != nil && (s.ready || !s.probed):
		p.log.Warn("API server is not ready", "server", s.addr, "error", err)
	}
	s.probed, s.ready = true, err == nil
}

// strike cuts off servers that keep failing, but only if their clients have somewhere better to go.
func (p *pool) strike() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.ContainsFunc(p.servers, func(s *server) bool { return s.ready }) {
		return
	}
	for _, s := range p.servers {
		if s.ready {
			continue
		}
		if s.strikes++; s.strikes == maxStrikes {
			p.log.Warn("API server keeps failing; closing its connections", "server", s.addr)
		}
		if s.strikes >= maxStrikes {
			s.cut()
			s.life, s.cut = context.WithCancel(context.Background())
		}
	}
}

// candidates returns copies of the servers in the order to try them: the ready ones in turn, and
// then the rest, for when none of those takes the connection.
func (p *pool) candidates() []server {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.servers) == 0 {
		p.followList()
	}
	var ready, rest []server
	for _, s := range p.servers {
		if s.ready {
			ready = append(ready, *s)
		} else {
			rest = append(rest, *s)
		}
	}
	p.turn++
	return append(rotate(ready, p.turn), rotate(rest, p.turn)...)
}

func rotate(servers []server, turn int) []server {
	first := turn % max(len(servers), 1)
	return slices.Concat(servers[first:], servers[:first])
}
