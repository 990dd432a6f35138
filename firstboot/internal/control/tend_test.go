package control

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

const requestsPath = "/apis/certificates.k8s.io/v1/certificatesigningrequests/"

func (s *site) tendFor(span time.Duration) {
	for range span / (10 * time.Second) {
		time.Sleep(10 * time.Second)
		_ = s.Tend(s.ctx) // Some tests take the API away.
	}
}

func TestNodeIsMarkedAsSoonAsItExistsAndThenLeftAlone(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.kubelet("cp1", at(1))
		w := s.box(pki.Worker, "w1", at(21))
		w.request.Labels = map[string]string{"node-role.kubernetes.io/storage": ""}
		w.request.Annotations = map[string]string{nodeapi.RevisionAnnotation: "r1", nodeapi.MachineAnnotation: "forged"}
		must(s.join(w))
		check(s.Tend(s.ctx))
		s.kubelet("w1", at(21))
		check(s.Tend(s.ctx))
		got := s.api.objects[nodePath("w1")].Metadata
		if len(got.Labels) != 1 || got.Annotations[nodeapi.MachineAnnotation] != w.MachineID || got.Annotations[nodeapi.RevisionAnnotation] != "r1" {
			t.Errorf("got %+v", got)
		}
		saved := must(os.Stat(s.node.Root.Path(rosterPath)))
		if calls := s.api.during(func() { s.tendFor(time.Minute) }); len(calls) > 12 || len(writesOf(calls)) > 0 {
			t.Errorf("an idle minute took %v", calls)
		}
		if !os.SameFile(saved, must(os.Stat(s.node.Root.Path(rosterPath)))) {
			t.Error("the node list was written again")
		}
	})
}

func TestTheFoundersEarlyRequestIsNoRefusal(t *testing.T) {
	s := newSite(t)
	s.api.put(requestsPath+"early", `{"spec": {"signerName": "kubernetes.io/kubelet-serving", "username": "system:node:cp1", "groups": ["system:nodes"]}}`)
	check(s.Tend(s.ctx))
	if status := s.api.objects[requestsPath+"early"].Status; len(s.notes) > 0 || strings.Contains(string(status), "Approved") {
		t.Errorf("before it has registered, the founder said %q, and the request has the status %s", s.notes, status)
	}
}

func TestServingCertificatesGoByTheClaim(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		s.member(pki.Worker, "w1", at(21))
		ask := func(request, node string, addr netip.Addr) {
			csr := newCSR(x509.CertificateRequest{
				Subject:  pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}},
				DNSNames: []string{node}, IPAddresses: []net.IP{addr.AsSlice()},
			})
			s.api.put(requestsPath+request, fmt.Sprintf(`{"spec": {"request": %q, "signerName": "kubernetes.io/kubelet-serving", "username": "system:node:%s", "groups": ["system:nodes"]}}`,
				base64.StdEncoding.EncodeToString([]byte(csr)), node))
		}
		ask("good-cp", "cp1", at(1))
		ask("good-worker", "w1", at(21))
		ask("other-address", "w1", at(1))
		ask("no-claim", "w2", at(22))
		s.notes = nil
		check(s.Tend(s.ctx))
		ask("other-address-again", "w1", at(1))
		check(s.Tend(s.ctx))
		for path, o := range s.api.objects {
			if strings.Contains(string(o.Status), "Approved") != strings.HasPrefix(path, requestsPath+"good") {
				t.Errorf("%s has the status %s", path, o.Status)
			}
		}
		if len(s.notes) != 2 {
			t.Errorf("said %q", s.notes)
		}
	})
}

func (s *site) autoscaled(name string, addr netip.Addr) *box {
	w := s.box(pki.Worker, name, addr)
	w.request.RemoveAfter = 10 * time.Minute
	must(s.join(w))
	s.kubelet(name, addr)
	return w
}

func TestOnlyVanishedWorkersThatAskedForItAreRemoved(t *testing.T) {
	inSite(t, func(t *testing.T, s *site) {
		gone := s.autoscaled("gone", at(21))
		s.turnOff(gone)
		s.autoscaled("answers", at(22))
		s.turnOff(s.autoscaled("renews", at(23)))
		s.turnOff(s.member(pki.Worker, "unasked", at(24)))
		for minute := 1; minute <= 12; minute++ {
			s.renew("renews", time.Now().Add(-time.Hour))
			s.tendFor(time.Minute)
			if minute <= 10 && !s.api.has(nodePath("gone")) {
				t.Fatalf("removed after %d minutes", minute)
			}
		}
		for _, name := range []string{"gone", "answers", "renews", "unasked"} {
			if s.api.has(nodePath(name)) == (name == "gone") {
				t.Errorf("%s was judged wrongly", name)
			}
		}
		s.refused(errOf(s.sync(gone)), nodeapi.CodeUnknownMachine)

		// It comes back, and its kubelet is quicker than it is.
		s.boxes[at(21)], gone.request.ClusterID = gone, "c1"
		s.kubelet("gone", at(21))
		if must(s.join(gone)); !s.api.has(nodePath("gone")) {
			t.Error("its Node was deleted under a running kubelet")
		}
	})
}

func TestVanishedWorkersNameIsNotFreeForAll(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		for i, name := range []string{"cp2", "w1", "w2", "w3"} {
			s.turnOff(s.autoscaled(name, at(21+i)))
		}
		s.tendFor(12 * time.Minute)
		controlPlane := s.box(pki.ControlPlane, "cp2", at(2))
		s.refused(errOf(s.join(controlPlane)), nodeapi.CodeConflict, "vanished", "imgctl node replace cp2")
		s.refused(errOf(s.join(s.box(pki.Worker, "w1", at(31)))), nodeapi.CodeConflict, "vanished")
		s.member(pki.Worker, "w2", at(23))
		s.autoscaled("w3", at(33))
		must(s.Remove(s.ctx, nodeapi.RemovalOrder{Name: "cp2", Replace: true}))
		must(s.join(controlPlane))
	})
}

func TestTimeThatWasNotWatchedDoesNotCount(t *testing.T) {
	for name, blind := range map[string]func(*site){
		"outage": func(s *site) { s.api.down = true; s.tendFor(20 * time.Second); s.api.down = false },
		"no quorum": func(s *site) {
			s.api.before = failing("leases", http.StatusGatewayTimeout)
			s.tendFor(time.Minute)
			s.api.before = nil
		},
		"jump":   func(*site) { time.Sleep(time.Hour) },
		"reboot": func(s *site) { s.start(s.node) },
	} {
		inSite(t, func(t *testing.T, s *site) {
			s.turnOff(s.autoscaled("w1", at(21)))
			s.tendFor(9 * time.Minute)
			blind(s)
			if s.tendFor(10 * time.Minute); !s.api.has(nodePath("w1")) {
				t.Errorf("%s: removed too soon", name)
			}
			if s.tendFor(2 * time.Minute); s.api.has(nodePath("w1")) {
				t.Errorf("%s: never removed", name)
			}
		})
	}
}

func TestTendMendsARecordThatAJoinLeftBehind(t *testing.T) {
	inSite(t, func(_ *testing.T, s *site) {
		s.api.before = failing("PUT ", http.StatusInternalServerError)
		s.refused(errOf(s.join(s.box(pki.ControlPlane, "cp2", at(2)))), nodeapi.CodeNotReady)
		s.api.before = nil
		check(s.Tend(s.ctx))
		s.wantControlPlanes(1, 2)
	})
}
