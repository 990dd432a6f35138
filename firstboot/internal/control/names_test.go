package control

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func TestNamePassesAtTheSameAddressOnceItsLeaseHasLapsed(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		old := s.member(pki.Worker, "w1", at(21))
		time.Sleep(time.Hour)
		s.renew("w1", time.Now())
		wiped := s.box(pki.Worker, "w1", at(21))
		s.refused(errOf(s.join(wiped)), nodeapi.CodeNotReady, "Lease")
		time.Sleep(time.Minute)
		s.refused(errOf(s.join(s.box(pki.Worker, "w1", at(22)))), nodeapi.CodeConflict, "imgctl node replace w1")

		// A pod's call comes from its node's address, and Leases lapse when the API is down.
		s.boxes[at(21)] = old
		s.refused(errOf(s.join(wiped)), nodeapi.CodeConflict, "still answers")

		s.boxes[at(21)] = wiped
		must(s.join(wiped))
		if s.api.has(nodePath("w1")) {
			t.Error("the old Node is still there")
		}
		s.refused(errOf(s.sync(old)), nodeapi.CodeUnknownMachine)
		s.refused(errOf(s.join(s.box(pki.Worker, "w1", at(21)))), nodeapi.CodeNotReady, "Lease")
	})
}

func TestLeaseFromTheFutureDoesNotHoldANameForEver(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		s.member(pki.Worker, "w1", at(21))
		s.renew("w1", time.Now().AddDate(1, 0, 0))
		time.Sleep(time.Minute)
		wiped := s.box(pki.Worker, "w1", at(21))
		s.refused(errOf(s.join(wiped)), nodeapi.CodeNotReady, "Lease")
		s.api.put(nodePath("w1"), `{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`)
		must(s.join(wiped))
	})
}

func TestNameKeepsItsRole(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		s.turnOff(s.member(pki.Worker, "w1", at(21)))
		s.turnOff(s.member(pki.ControlPlane, "cp2", at(2)))
		time.Sleep(time.Hour)
		s.refused(errOf(s.join(s.box(pki.ControlPlane, "w1", at(3)))), nodeapi.CodeConflict, "name of a worker")
		s.refused(errOf(s.join(s.box(pki.Worker, "cp2", at(2)))), nodeapi.CodeConflict, "name of a control-plane")
	})
}

func TestNodeWithoutAClaim(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		s.kubelet("stray", at(21))
		w := s.box(pki.Worker, "stray", at(21))
		s.refused(errOf(s.join(w)), nodeapi.CodeConflict, "live Node")
		w.request.ClusterID = "c1"
		delete(s.boxes, at(21))
		s.refused(errOf(s.join(w)), nodeapi.CodeConflict, "live Node")

		time.Sleep(time.Minute)
		s.refused(errOf(s.join(s.box(pki.Worker, "stray", at(22)))), nodeapi.CodeConflict, "kubectl delete node stray")
		check(must(s.node.API()).Mark(s.ctx, nodePath("stray"), map[string]string{kube.ControlPlaneLabel: ""}, nil))
		s.refused(errOf(s.join(w)), nodeapi.CodeConflict, "address or role")
		s.kubelet("stray", at(21))
		time.Sleep(time.Minute)
		must(s.join(w))
	})
}

func TestAddressOfALiveNodeIsRefusedAndAMemberMayMove(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		first := s.member(pki.Worker, "w1", at(21))
		second := s.box(pki.Worker, "w2", at(21))
		s.refused(errOf(s.join(second)), nodeapi.CodeConflict, "live node w1")

		first.Source, first.request.Addresses, first.request.ClusterID, first.request.CSR = at(22), []netip.Addr{at(22)}, "c1", ""
		must(s.join(first))
		must(s.join(second))
		if !s.api.has(nodePath("w1")) {
			t.Error("the move cost the Node")
		}
		time.Sleep(time.Minute)
		must(s.join(s.box(pki.Worker, "w3", at(21))))
	})
}

// race runs other just before the next claim is created.
func (s *site) race(other func()) {
	s.api.before = func(call string) int {
		if strings.HasPrefix(call, "POST ") {
			s.api.before = nil
			other()
		}
		return 0
	}
}

func TestOfTwoMachinesThatRaceForANameOneGetsIt(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		slow, quick := s.box(pki.Worker, "w1", at(21)), s.box(pki.Worker, "w1", at(22))
		s.race(func() { must(s.join(quick)) })
		s.refused(errOf(s.join(slow)), nodeapi.CodeBusy)
		s.refused(errOf(s.join(slow)), nodeapi.CodeConflict, "belongs to another machine")
		must(s.sync(quick))
	})
}

func TestOneMachineHoldsOneName(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		w := s.box(pki.Worker, "w1", at(21))
		twin := *w
		twin.request.Name = "w2"
		s.race(func() { must(s.join(w)) })
		s.refused(errOf(s.join(&twin)), nodeapi.CodeConflict, "holds the name w1")
		s.refused(errOf(s.sync(&twin)), nodeapi.CodeUnknownMachine)
		s.refused(errOf(s.join(&twin)), nodeapi.CodeConflict, "holds the name w1")
		must(s.sync(w))
	})
}
