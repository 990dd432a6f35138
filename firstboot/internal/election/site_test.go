package election

import (
	"context"
	"errors"
	"net/netip"
	"sync"

	"github.com/imgctl/imgctl/firstboot/internal/peerlist"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const hostA, hostB, hostC = "192.0.2.1", "192.0.2.2", "192.0.2.3"

// site is a World whose other machines consent, unless a test changes their answers.
type site struct {
	address   string
	peers     []string
	discovery nodeapi.Discovery
	dns       map[string][]netip.Addr
	// change gets how often the host has been asked, this time included.
	change func(host string, asked int, a *signedAnswer) error
	found  func() error
	join   func(host string) error

	mu        sync.Mutex
	asked     map[string]int
	clusterID string
}

func newSite() *site {
	return &site{address: hostA, peers: []string{hostC, hostA, hostB}, asked: map[string]int{}}
}

func (s *site) Peers(ctx context.Context) (peerlist.List, error) {
	return peerlist.Resolve(ctx, func(_ context.Context, name string) ([]netip.Addr, error) { return s.dns[name], nil }, s.peers, s.discovery)
}

func (s *site) Addresses() []netip.Addr { return addrs(s.address) }

func (s *site) Ask(ctx context.Context, host string, q nodeapi.Question) (nodeapi.Answer, string, error) {
	s.mu.Lock()
	s.asked[host]++
	asked := s.asked[host]
	s.mu.Unlock()
	list, _ := s.Peers(ctx)
	a := signedAnswer{nodeapi.Answer{Nonce: q.Nonce, Role: "control-plane", Peers: list.Entries}, "id of " + host}
	var err error
	if s.change != nil {
		err = s.change(host, asked, &a)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		<-ctx.Done()
	}
	return a.Answer, a.machineID, err
}

func (s *site) ClusterID() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clusterID
}

func (s *site) record(id string, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.clusterID = id
	}
	return err
}

func (s *site) Found() error {
	if s.found != nil {
		return s.record("new", s.found())
	}
	return s.record("new", nil)
}

func (s *site) Join(_ context.Context, host string) error {
	return s.record("through "+host, s.join(host))
}

func (s *site) elector(settings Settings) *Elector { return New(s, "id of "+s.address, settings) }

func addrs(texts ...string) []netip.Addr {
	var all []netip.Addr
	for _, text := range texts {
		all = append(all, netip.MustParseAddr(text))
	}
	return all
}

// changeC changes the third peer's answers from the given question on.
func changeC(from int, change func(*signedAnswer) error) func(*site) {
	return func(s *site) {
		s.change = func(host string, asked int, a *signedAnswer) error {
			if host != hostC || asked < from {
				return nil
			}
			return change(a)
		}
	}
}

func silent(*signedAnswer) error { return errors.New("connection refused") }
