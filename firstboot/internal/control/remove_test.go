package control

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

const podsPath = "/api/v1/namespaces/default/pods/"

func (s *site) remove(order nodeapi.RemovalOrder) (nodeapi.Outcome, error) {
	return s.Remove(s.ctx, order)
}

func (s *site) snapshots() map[string][]byte {
	files, _ := s.node.Root.ReadFiles(snapshotsDir)
	return files
}

func TestRemovalRefusesAndChangesNothing(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.member(pki.ControlPlane, "cp2", at(2))
		cp3 := s.member(pki.ControlPlane, "cp3", at(3))
		s.member(pki.Worker, "storage-1", at(21))
		calls := s.api.during(func() {
			s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "cp1"})), nodeapi.CodeConflict, "another control plane")
			s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "Storage1"})), nodeapi.CodeNotFound, "names are storage-1,")
			s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "cp4"})), nodeapi.CodeNotFound, "names are cp1, cp2, cp3")
			s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "storage-1", Replace: true})), nodeapi.CodeConflict, "healthy")
			s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "cp2", Replace: true})), nodeapi.CodeConflict, "healthy")
			if outcome := must(s.remove(nodeapi.RemovalOrder{Name: "cp2", Drain: time.Minute, DryRun: true})); len(outcome.Actions) != 5 {
				t.Errorf("got %+v", outcome)
			}
			s.turnOff(cp3)
			s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "cp2", Drain: time.Minute})), nodeapi.CodeConflict, "quorum")
			s.db.noSnapshot = true
			s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "cp3", Replace: true})), nodeapi.CodeInternal, "nothing was removed")
			s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "storage-1"})), nodeapi.CodeInternal, "nothing was removed")
		})
		if writes := writesOf(calls); len(writes) > 0 || len(s.db.members) != 3 || len(s.snapshots()) > 0 {
			t.Errorf("wrote %v and %v, and left %v", writes, s.snapshots(), s.db.members)
		}
	})
}

func TestRemovedControlPlaneStaysOutAfterASuccessorHasItsName(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.member(pki.ControlPlane, "cp3", at(3))
		old := s.member(pki.ControlPlane, "cp2", at(2))
		outcome := must(s.remove(nodeapi.RemovalOrder{Name: "cp2"}))
		s.wantControlPlanes(1, 3)
		if len(s.db.members) != 2 || s.api.has(nodePath("cp2")) || len(s.snapshots()) != 1 || !strings.Contains(strings.Join(outcome.Warnings, ""), "192.0.2.2 stays in the peer list") {
			t.Errorf("got %+v, and left %v", outcome, s.db.members)
		}
		for name, data := range s.snapshots() {
			path := snapshotsDir + "/" + name
			if mode := must(os.Stat(s.node.Root.Path(path))).Mode(); mode != 0o600 || string(data) != "3 members" || !strings.Contains(outcome.Actions[0], path) {
				t.Errorf("%s has mode %s and holds %q; got %+v", name, mode, data, outcome)
			}
		}
		s.refused(errOf(s.join(old)), nodeapi.CodeRemoved)
		s.member(pki.ControlPlane, "cp2", at(2))
		s.refused(errOf(s.sync(old)), nodeapi.CodeRemoved)
		s.refused(errOf(s.seat(old, false)), nodeapi.CodeRemoved)
	})
}

func TestOrderForALostNodeSparesItsSuccessor(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		lost := s.member(pki.Worker, "w1", at(21))
		time.Sleep(time.Hour)
		successor := s.box(pki.Worker, "w1", at(21))
		must(s.join(successor))
		s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "w1", MachineID: successor.MachineID, Replace: true})), nodeapi.CodeConflict, "still be joining")
		for _, seen := range []string{lost.MachineID, nodeapi.NoMachine} {
			s.refused(errOf(s.remove(nodeapi.RemovalOrder{Name: "w1", MachineID: seen})), nodeapi.CodeConflict, "changed hands")
		}
		if _, err := s.sync(successor); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		must(s.remove(nodeapi.RemovalOrder{Name: "w1", MachineID: successor.MachineID, Replace: true}))
	})
}

func TestRemovalOutlastsAnElection(t *testing.T) {
	for _, lost := range []string{"POST ", "DELETE /api/v1/nodes", "PUT "} {
		inSite(t, func(t *testing.T, s *site) {
			s.member(pki.ControlPlane, "cp3", at(3))
			leader := s.member(pki.ControlPlane, "cp2", at(2))
			s.api.before = func(call string) int {
				if !strings.HasPrefix(call, lost) {
					return 0
				}
				s.api.before = nil
				return http.StatusInternalServerError
			}
			must(s.remove(nodeapi.RemovalOrder{Name: "cp2"}))
			s.wantControlPlanes(1, 3)
			s.refused(errOf(s.sync(leader)), nodeapi.CodeRemoved)
			if s.api.before != nil || s.api.has(nodePath("cp2")) {
				t.Errorf("no %q was lost, or the Node is left", lost)
			}
		})
	}
}

func TestRepeatingAnOrderFinishesIt(t *testing.T) {
	for _, cut := range []string{"POST ", "DELETE /api/v1/nodes", "DELETE /api/v1/namespaces", "PUT "} {
		inSite(t, func(t *testing.T, s *site) {
			s.member(pki.ControlPlane, "cp3", at(3))
			old := s.member(pki.ControlPlane, "cp2", at(2))
			s.turnOff(old)
			order := nodeapi.RemovalOrder{Name: "cp2", Replace: true}
			s.api.before = failing(cut, http.StatusInternalServerError)
			s.refused(errOf(s.remove(order)), nodeapi.CodeNotReady)
			s.api.before = nil
			must(s.remove(order))
			s.wantControlPlanes(1, 3)
			s.refused(errOf(s.sync(old)), nodeapi.CodeRemoved)
			if len(s.db.members) != 2 || s.api.has(nodePath("cp2")) {
				t.Errorf("after a cut at %q, something is left of cp2", cut)
			}
		})
	}
}

func TestOrderFreesANameForAnyAddressAndRole(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		s.member(pki.Worker, "w1", at(21))
		must(s.remove(nodeapi.RemovalOrder{Name: "w1"}))
		// Its kubelet registers once more before it learns of the order.
		s.kubelet("w1", at(21))
		time.Sleep(time.Minute)
		must(s.join(s.box(pki.ControlPlane, "w1", at(2))))
	})
}

func TestDrain(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		w := s.member(pki.Worker, "w1", at(21))
		s.api.put(podsPath+"web", `{"metadata": {"namespace": "default"}}`)
		s.api.put(podsPath+"db", `{"metadata": {"namespace": "default"}}`)
		s.api.put(podsPath+"agent", `{"metadata": {"namespace": "default", "ownerReferences": [{"kind": "DaemonSet", "controller": true}]}}`)
		s.api.put(podsPath+"static", `{"metadata": {"namespace": "default", "annotations": {"kubernetes.io/config.mirror": "x"}}}`)
		order := nodeapi.RemovalOrder{Name: "w1", Drain: 10 * time.Second}
		s.api.before = failing("/db/eviction", http.StatusTooManyRequests)
		s.refused(errOf(s.remove(order)), nodeapi.CodeConflict, "nothing was removed", "default/db", "429")
		must(s.sync(w))
		if s.api.has(podsPath+"web") || !strings.Contains(string(s.api.objects[nodePath("w1")].Spec), "unschedulable") {
			t.Error("the node was not cordoned and drained as far as it can be")
		}
		s.api.before = nil
		must(s.remove(order))
		if s.api.has(podsPath+"db") || s.api.has(nodePath("w1")) || !s.api.has(podsPath+"agent") || !s.api.has(podsPath+"static") {
			t.Errorf("left %v", s.api.objects)
		}
	})
}

func TestOnlyTheNewestSnapshotsAreKept(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		for _, name := range []string{"mine.db", "." + beforeRemoval + "half"} {
			check(s.node.Root.WriteFile(snapshotsDir+"/"+name, nil, 0o600))
		}
		for _, name := range []string{"e", "d", "c", "b", "a"} {
			s.member(pki.Worker, name, at(21))
			must(s.remove(nodeapi.RemovalOrder{Name: name}))
			time.Sleep(time.Second)
		}
		var kept string
		for _, entry := range must(os.ReadDir(s.node.Root.Path(snapshotsDir))) {
			kept += entry.Name()[strings.LastIndex(entry.Name(), "-")+1:] + " "
		}
		if kept != "c.db b.db a.db mine.db " {
			t.Errorf("kept %s", kept)
		}
	})
}
