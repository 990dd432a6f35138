package control

import (
	"net/http"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func (s *site) wantControlPlanes(hosts ...int) {
	s.tb.Helper()
	var want []netip.Addr
	for _, host := range hosts {
		want = append(want, at(host))
	}
	if got := s.record().ControlPlanes; !slices.Equal(got, want) {
		s.tb.Errorf("the Record lists %v, want %v", got, want)
	}
}

func TestControlPlaneJoinsAtItsPeerEntry(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		cp := s.box(pki.ControlPlane, "cp2", at(2))
		s.refused(errOf(s.seat(cp, false)), nodeapi.CodeUnknownMachine)
		delete(s.boxes, at(2))
		s.refused(errOf(s.join(cp)), nodeapi.CodeConflict, "does not answer at its peer entry")
		s.boxes[at(2)] = cp
		admission := must(s.join(cp))
		if len(admission.Keys) != len(SharedKeyPaths) || admission.Kubelet != "" || admission.Record.Serial != 2 {
			t.Errorf("got %d keys and %+v", len(admission.Keys), admission.Record)
		}
		s.wantControlPlanes(1, 2)
		if seat := must(s.seat(cp, false)); seat.Voter || len(seat.Members) != 2 {
			t.Errorf("got %+v", seat)
		}
		s.refused(errOf(s.seat(s.member(pki.Worker, "w1", at(21)), false)), nodeapi.CodeForbidden)
		s.box(pki.ControlPlane, "cp2", at(2))
		s.refused(errOf(s.seat(cp, false)), nodeapi.CodeConflict, "another machine answers")
	})
}

func TestMemberWithDataKeepsItsSeatWhateverTheRequestSays(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.member(pki.ControlPlane, "cp2", at(2))
		cp := s.member(pki.ControlPlane, "cp3", at(3))
		s.db.dead[etcd.PeerURL(at(3))] = true
		if !must(s.seat(cp, false)).Voter {
			t.Error("it lost its vote")
		}
		cp.hasData = false
		if must(s.seat(cp, false)).Voter {
			t.Error("it kept its vote without data")
		}
	})
}

func TestSuccessorTakesOverAPeerEntry(t *testing.T) {
	for _, name := range []string{"cp3", "renamed"} {
		inSite(t, func(t *testing.T, s *site) {
			s.member(pki.ControlPlane, "cp2", at(2))
			old := s.member(pki.ControlPlane, "cp3", at(3))
			s.dns["cp3.example.com"] = []netip.Addr{at(4)}
			next := s.box(pki.ControlPlane, name, at(4))
			s.refused(errOf(s.join(next)), nodeapi.CodeNotReady, "Lease")
			time.Sleep(time.Minute)
			s.refused(errOf(s.join(next)), nodeapi.CodeConflict, "still answers")
			s.turnOff(old)
			s.api.before = failing("PUT /api/v1/namespaces/imgctl-system/configmaps/record", http.StatusInternalServerError)
			s.refused(errOf(s.join(next)), nodeapi.CodeNotReady)
			s.api.before = nil
			must(s.join(next))
			s.wantControlPlanes(1, 2, 4)
			s.refused(errOf(s.sync(old)), nodeapi.CodeRemoved)
			if seat := must(s.seat(next, false)); len(seat.Members) != 3 || seat.Members[name] != etcd.PeerURL(at(4)) || s.api.has(nodePath("cp3")) {
				t.Errorf("%s: got %+v", name, seat)
			}
		})
	}
}

func TestControlPlaneCannotTakeTheNameOfAnotherEntry(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		s.turnOff(s.member(pki.ControlPlane, "cp2", at(2)))
		time.Sleep(time.Hour)
		s.refused(errOf(s.join(s.box(pki.ControlPlane, "cp2", at(3)))), nodeapi.CodeConflict, "belongs to another machine")
		s.refused(errOf(s.join(s.box(pki.ControlPlane, "cp1", at(1)))), nodeapi.CodeConflict, "which is running")
	})
}

func TestPeersChangeOnlyIfNoControlPlaneIsDropped(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.member(pki.ControlPlane, "cp3", at(3))
		s.member(pki.Worker, "w1", at(21))
		set := func(peers ...string) (nodeapi.Outcome, error) {
			return s.SetPeers(s.ctx, nodeapi.PeersOrder{Peers: peers})
		}
		s.refused(errOf(set("192.0.2.1", "192.0.2.2")), nodeapi.CodeConflict, "drops the control plane cp3")
		s.refused(errOf(set()), nodeapi.CodeConflict, "drops")
		s.refused(errOf(set("192.0.2.1", "a b")), nodeapi.CodeInvalid)
		s.refused(errOf(set("192.0.2.1", "192.0.2.1")), nodeapi.CodeInvalid)

		before, order := s.record(), nodeapi.PeersOrder{Peers: []string{"192.0.2.1", "192.0.2.3", "192.0.2.5", "192.0.2.21"}, DryRun: true}
		calls := s.api.during(func() {
			if outcome := must(s.SetPeers(s.ctx, order)); len(outcome.Actions) != 1 || len(outcome.Warnings) != 1 {
				t.Errorf("got %+v", outcome)
			}
		})
		if writes := writesOf(calls); len(writes) > 0 {
			t.Errorf("a dry run wrote %v", writes)
		}
		must(set(order.Peers...))
		if again := must(set(order.Peers...)); len(again.Actions) > 0 || s.record().Serial != before.Serial+1 {
			t.Errorf("got %+v and %+v", again, s.record())
		}
		s.refused(errOf(s.join(s.box(pki.ControlPlane, "cp2", at(2)))), nodeapi.CodeConflict, "imgctl apply")
		s.refused(errOf(s.join(s.box(pki.Worker, "w2", at(5)))), nodeapi.CodeForbidden, "address")
		must(s.join(s.box(pki.ControlPlane, "cp5", at(5))))
		// cp3's entry has become its address.
		time.Sleep(time.Minute)
		must(s.join(s.box(pki.ControlPlane, "cp3", at(3))))
	})
}

func TestDiscoveryAdmitsOnlyOnceSettled(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		s.dns["cps.example.com"] = []netip.Addr{at(1), at(5), at(6)}
		must(s.SetPeers(s.ctx, nodeapi.PeersOrder{Discovery: nodeapi.Discovery{DNS: "cps.example.com", Count: 3}}))
		must(s.join(s.box(pki.ControlPlane, "cp5", at(5))))
		s.dns["cps.example.com"] = []netip.Addr{at(1), at(6)}
		s.refused(errOf(s.join(s.box(pki.ControlPlane, "cp6", at(6)))), nodeapi.CodeNotReady, "settled")
		s.refused(errOf(s.join(s.box(pki.Worker, "w1", at(6)))), nodeapi.CodeForbidden, "address")
		s.refused(errOf(s.join(s.box(pki.Worker, "w1", at(5)))), nodeapi.CodeConflict, "control plane cp5")
	})
}

func TestRecordFollowsAMoveAndIsPutBackFromTheDisk(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.founder.request.Addresses = []netip.Addr{at(7)}
		check(s.Register(s.ctx, s.founder.request))
		s.wantControlPlanes(7)

		last := s.record()
		clear(s.api.objects)
		check(s.node.Store.Update(func(known *state.State) { known.Cluster = &state.Cluster{ID: "c1", Founder: "another"} }))
		s.refused(s.Register(s.ctx, s.founder.request), nodeapi.CodeNotReady, "founder")
		check(s.node.Store.Update(func(known *state.State) { known.Record = last }))
		check(s.Register(s.ctx, s.founder.request))
		if got := s.record(); got.Serial <= last.Serial || !slices.Equal(got.Peers, last.Peers) {
			t.Errorf("got %+v after %+v", got, last)
		}
	})
}
