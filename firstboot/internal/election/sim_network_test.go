package election

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/peerlist"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	simEndpoint = "api.test"
	// latest is the longest that a message travels. It is longer than an Ask waits.
	latest = 20 * time.Second
)

var errNoAnswer = errors.New("no answer")

// naming is how a schedule's configs name the control planes.
type naming int

const (
	byAddress naming = iota
	byName
	byDiscovery
	// alone is one machine without a peer list.
	alone
)

// call runs serve on the machine at host, any number of times, and returns the first answer that
// arrives within limit.
func call[T any](from *process, host string, limit time.Duration, serve func(*process) (T, error)) (T, error) {
	s := from.sim
	var answer T
	err, caller, ended := errNoAnswer, s.running, false
	end := func(a T, e error) {
		if !ended {
			ended, answer, err = true, a, e
			s.wake(caller, 0)
		}
	}
	s.send(func() {
		to := s.route(host)
		if to == nil || to.process == nil || !s.connected(from.machine, to) {
			return
		}
		server := to.process
		s.spawn(server, func() {
			a, e := serve(server)
			s.send(func() {
				if s.connected(from.machine, to) {
					end(a, e)
				}
			})
		})
	})
	s.after(s.between(limit/5, limit), func() { end(answer, errNoAnswer) })
	s.park()
	return answer, err
}

func (s *simulation) send(deliver func()) {
	if s.suffers(lostMessage) {
		return
	}
	s.after(s.latency(), deliver)
	if s.suffers(repeatedMessage) {
		s.after(s.between(0, latest), deliver)
	}
}

func (s *simulation) latency() time.Duration {
	if s.suffers(lateMessage) {
		return s.between(0, latest>>s.random.IntN(4))
	}
	return s.between(time.Millisecond, 50*time.Millisecond)
}

func (s *simulation) connected(a, b *machine) bool { return a.side == b.side }

func (s *simulation) route(host string) *machine {
	if host == simEndpoint {
		return s.anyMachine()
	}
	for _, m := range s.machines {
		if host == m.name || host == m.host {
			return m
		}
	}
	return nil
}

func (s *simulation) newAddress(m *machine) {
	s.addresses++
	m.addr = netip.AddrFrom4([4]byte{192, 0, 2, byte(s.addresses)})
	m.host = m.addr.String()
	s.flushDNS()
}

func (s *simulation) flushDNS() {
	for _, m := range s.machines {
		m.lookup = nil
	}
}

func (m *machine) entry() string {
	if m.sim.naming == byName {
		return m.name
	}
	return m.host
}

// lookup is a machine's cached peer list.
type lookup struct {
	list peerlist.List
	err  error
}

// resolve gives the real peerlist.Resolve what DNS shows this machine now.
func (m *machine) resolve() *lookup {
	s := m.sim
	var peers []string
	var discovery nodeapi.Discovery
	records := map[string][]netip.Addr{}
	switch s.naming {
	case alone:
	case byDiscovery:
		discovery = nodeapi.Discovery{DNS: "cp.test", Count: len(s.machines)}
		for _, peer := range s.machines {
			if !s.suffers(wrongDNS) {
				records[discovery.DNS] = append(records[discovery.DNS], peer.addr)
			}
		}
		// With one record missing and this one too many, the list settles on the wrong addresses.
		if s.suffers(wrongDNS) {
			records[discovery.DNS] = append(records[discovery.DNS], netip.MustParseAddr("198.51.100.1"))
		}
	default:
		for _, peer := range s.machines {
			if !m.hasOldList || peer.onOldList {
				peers = append(peers, peer.entry())
			}
			if s.naming == byName && !s.suffers(wrongDNS) {
				records[peer.name] = []netip.Addr{peer.addr}
			}
		}
	}
	list, err := peerlist.Resolve(context.Background(), func(_ context.Context, name string) ([]netip.Addr, error) {
		if addrs := records[name]; addrs != nil {
			return addrs, nil
		}
		return nil, fmt.Errorf("%s: no such host", name)
	}, peers, discovery)
	return &lookup{list, err}
}
