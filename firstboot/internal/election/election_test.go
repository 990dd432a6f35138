package election

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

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

func TestARoundFoundsOrSaysWhatItWaitsFor(t *testing.T) {
	for name, tc := range map[string]struct {
		prepare  func(*site)
		settings Settings
		waits    string
	}{
		"all consent":     {prepare: func(*site) {}},
		"alone":           {prepare: func(s *site) { s.peers = nil }},
		"alone, manual":   {prepare: func(s *site) { s.peers = nil }, settings: Settings{Manual: true}, waits: "run `imgctl bootstrap`"},
		"silent endpoint": {prepare: func(s *site) { s.peers = []string{hostA, hostB}; changeC(1, silent)(s) }, settings: Settings{Endpoint: hostC}},
		"not the first":   {prepare: func(s *site) { s.address = hostB }, waits: "the first peer, " + hostA},
		"not listed":      {prepare: func(s *site) { s.peers = []string{hostB, "a.test"} }, waits: "not on its own peer list, 192.0.2.2, a.test (does not resolve)"},
		"silent":          {prepare: changeC(1, silent), waits: "`imgctl bootstrap --node 192.0.2.1 --without 192.0.2.3`"},
		"silent at last":  {prepare: changeC(3, silent), waits: hostC + " is silent (connection refused)"},
		"busy at last":    {prepare: changeC(3, func(a *signedAnswer) error { a.Busy = true; return nil }), waits: hostC + " is busy"},
		"member at last":  {prepare: changeC(3, func(a *signedAnswer) error { a.ClusterID = "old"; return nil }), waits: hostC + " is a member"},
		"wiped between":   {prepare: changeC(3, func(a *signedAnswer) error { a.machineID = "new"; return nil }), waits: "changed its identity"},
		"old answer":      {prepare: changeC(1, func(a *signedAnswer) error { a.Nonce = "old"; return nil }), waits: "answered another question"},
		"worker":          {prepare: changeC(1, func(a *signedAnswer) error { a.Role, a.ClusterID = "worker", "old"; return nil }), waits: `its role is "worker"`},
		"another list":    {prepare: changeC(1, func(a *signedAnswer) error { a.Peers = a.Peers[1:]; return nil }), waits: "has another peer list"},
		"peer not listed": {prepare: changeC(1, func(a *signedAnswer) error { a.Peers = nil; return nil }), waits: "does not find itself"},
		"listed twice":    {prepare: changeC(1, func(a *signedAnswer) error { a.machineID = "id of " + hostB; return nil }), waits: "shares an identity with " + hostB},
		"itself twice":    {prepare: changeC(1, func(a *signedAnswer) error { a.machineID = "id of " + hostA; return nil }), waits: "shares an identity with this machine"},
		"one name for two machines": {waits: "also leads to " + hostB, prepare: func(s *site) {
			s.peers, s.dns = []string{"a.test"}, map[string][]netip.Addr{"a.test": addrs(hostA, hostB)}
		}},
		"one name for two of its links": {prepare: func(s *site) {
			s.peers, s.dns = []string{"a.test"}, map[string][]netip.Addr{"a.test": addrs(hostA, hostC, "2001:db8::1")}
			changeC(1, func(a *signedAnswer) error { a.machineID = "id of " + hostA; return nil })(s)
		}},
		"unsettled": {waits: "should have 3 addresses and has 1", prepare: func(s *site) {
			s.peers, s.discovery, s.dns = nil, nodeapi.Discovery{DNS: "cp.test", Count: 3}, map[string][]netip.Addr{"cp.test": addrs(hostA)}
		}},
	} {
		s := newSite()
		tc.prepare(s)
		e := s.elector(tc.settings)
		waits, err := e.Round(t.Context())
		if founds := tc.waits == ""; err != nil || !strings.Contains(waits, tc.waits) || (waits == "") != founds || (s.clusterID != "") != founds {
			t.Errorf("%s: waits for %q with error %v and cluster %q", name, waits, err, s.clusterID)
		}
		if e.Answer(t.Context(), nodeapi.Question{}).Busy {
			t.Errorf("%s: still busy", name)
		}
	}
}

func TestAMachineThatIsNotListedDoesNotCount(t *testing.T) {
	s := newSite()
	s.address = "192.0.2.9"
	if a := s.elector(Settings{}).Answer(t.Context(), nodeapi.Question{Nonce: "n"}); a.Peers != nil || a.Nonce != "n" {
		t.Errorf("answered %+v", a)
	}
}

func TestPeersThatHangShareOneDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newSite(), time.Now()
		s.change = func(string, int, *signedAnswer) error { return context.DeadlineExceeded }
		waits, _ := s.elector(Settings{}).Round(t.Context())
		if time.Since(start) != askLimit || strings.Count(waits, "is silent") != 2 {
			t.Errorf("after %s it waits for %s", time.Since(start), waits)
		}
	})
}

func TestJoiningTriesEveryMemberAndKeepsTheRefusal(t *testing.T) {
	s := newSite()
	s.change = func(_ string, _ int, a *signedAnswer) error { a.ClusterID = "old"; return nil }
	refusal := &nodeapi.Error{Code: nodeapi.CodeConflict, Message: "the name is taken"}
	errs := map[string]error{hostB: errors.New("connection reset"), hostC: refusal, "api.test": &nodeapi.Error{Code: nodeapi.CodeNotReady}}
	s.join = func(host string) error { return errs[host] }
	e := s.elector(Settings{Endpoint: "api.test", Manual: true})
	if _, err := e.Round(t.Context()); !errors.Is(err, refusal) || s.clusterID != "" {
		t.Fatalf("got %v and cluster %q", err, s.clusterID)
	}
	delete(errs, "api.test")
	if waits, err := e.Round(t.Context()); waits != "" || err != nil || s.clusterID != "through api.test" {
		t.Errorf("waits for %q with error %v and cluster %q", waits, err, s.clusterID)
	}
}

func TestBusyLastsUntilTheDiskIsWritten(t *testing.T) {
	for _, joins := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite()
			s.found = func() error { time.Sleep(time.Hour); return nil }
			s.join = func(string) error { return s.found() }
			if joins {
				changeC(1, func(a *signedAnswer) error { a.ClusterID = "old"; return nil })(s)
			}
			e := s.elector(Settings{})
			go func() { _, _ = e.Round(t.Context()) }()
			time.Sleep(time.Hour - time.Second)
			_, err := e.Bootstrap(t.Context(), nodeapi.BootstrapOrder{})
			if a := e.Answer(t.Context(), nodeapi.Question{}); !a.Busy || err == nil {
				t.Errorf("joins %t: answered %+v, and an order got %v", joins, a, err)
			}
			time.Sleep(time.Minute)
			if a := e.Answer(t.Context(), nodeapi.Question{}); a.Busy || a.ClusterID == "" {
				t.Errorf("joins %t: then answered %+v", joins, a)
			}
		})
	}
}

func TestAFailedWriteKeepsTheFounderBusy(t *testing.T) {
	s, full := newSite(), errors.New("no space left on device")
	s.found = func() error { return full }
	e := s.elector(Settings{})
	if _, err := e.Round(t.Context()); !errors.Is(err, full) || !e.Answer(t.Context(), nodeapi.Question{}).Busy {
		t.Fatalf("got %v, or is not busy", err)
	}
	s.found = nil
	if waits, err := e.Round(t.Context()); waits != "" || err != nil || s.clusterID != "new" {
		t.Errorf("waits for %q with error %v and cluster %q", waits, err, s.clusterID)
	}
}

func TestBootstrapOrders(t *testing.T) {
	withoutC := []string{hostC}
	for name, tc := range map[string]struct {
		prepare func(*site)
		order   nodeapi.BootstrapOrder
		refusal nodeapi.Code
	}{
		"all consent":     {prepare: func(*site) {}},
		"alone":           {prepare: func(s *site) { s.peers = nil }},
		"skips":           {prepare: changeC(1, silent), order: nodeapi.BootstrapOrder{Without: withoutC}},
		"dry run":         {prepare: changeC(1, silent), order: nodeapi.BootstrapOrder{Without: withoutC, DryRun: true}},
		"dry run, silent": {prepare: changeC(1, silent), order: nodeapi.BootstrapOrder{DryRun: true}, refusal: nodeapi.CodeNotReady},
		"silent at last":  {prepare: changeC(3, silent), refusal: nodeapi.CodeBusy},
		"skipped is on":   {prepare: func(*site) {}, order: nodeapi.BootstrapOrder{Without: withoutC}, refusal: nodeapi.CodeConflict},
		"skips no entry":  {prepare: func(*site) {}, order: nodeapi.BootstrapOrder{Without: []string{"cp3"}}, refusal: nodeapi.CodeInvalid},
		"skips itself":    {prepare: func(*site) {}, order: nodeapi.BootstrapOrder{Without: []string{hostB}}, refusal: nodeapi.CodeInvalid},
		"not listed":      {prepare: func(s *site) { s.address = "192.0.2.9" }, refusal: nodeapi.CodeNotReady},
		"member":          {prepare: func(s *site) { s.clusterID = "old" }, refusal: nodeapi.CodeConflict},
		"peer is member":  {prepare: changeC(1, func(a *signedAnswer) error { a.ClusterID = "old"; return nil }), refusal: nodeapi.CodeConflict},
	} {
		s := newSite()
		s.address = hostB
		tc.prepare(s)
		outcome, err := s.elector(Settings{Manual: true}).Bootstrap(t.Context(), tc.order)
		refusal := &nodeapi.Error{}
		if errors.As(err, &refusal) != (err != nil) || refusal.Code != tc.refusal || (s.clusterID == "new") != (err == nil && !tc.order.DryRun) {
			t.Errorf("%s: got %q, %v and cluster %q", name, refusal.Code, err, s.clusterID)
		}
		if err == nil && (len(outcome.Actions) != 1 || len(outcome.Warnings) != len(tc.order.Without)) {
			t.Errorf("%s: the outcome is %+v", name, outcome)
		}
	}
}

func TestAnOrderThatWasGivenUpFoundsNothing(t *testing.T) {
	s := newSite()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	changeC(3, func(*signedAnswer) error { cancel(); return nil })(s)
	if _, err := s.elector(Settings{}).Bootstrap(ctx, nodeapi.BootstrapOrder{}); err == nil || s.clusterID != "" {
		t.Errorf("got %v and cluster %q", err, s.clusterID)
	}
}
