package election

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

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

// joinEndsAtRead lets a join end just after the disk was read.
type joinEndsAtRead struct {
	*site
	elector *Elector
}

func (w *joinEndsAtRead) ClusterID() string {
	defer w.elector.busy.Store(false)
	defer func() { _ = w.record("old", nil) }()
	return w.site.ClusterID()
}

func TestAJoinThatEndsDuringAnAnswerShowsInIt(t *testing.T) {
	w := &joinEndsAtRead{site: newSite()}
	w.elector = New(w, "id", Settings{})
	w.elector.busy.Store(true)
	if a := w.elector.Answer(t.Context(), nodeapi.Question{}); !a.Busy && a.ClusterID == "" {
		t.Errorf("answered %+v", a)
	}
}
