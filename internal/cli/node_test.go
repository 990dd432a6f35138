package cli

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func TestRemovalGoesToAnotherControlPlaneOnceConfirmed(t *testing.T) {
	s, _, _, cp3, w1 := newFakeCluster(t)
	s.run(0, "node remove cp1 --dry-run", "Dry run", "remove cp1")
	s.run(exitInvalid, "node remove cp1", "Plan: - remove cp1", "--yes")
	s.run(exitInvalid, "node remove cp7 --yes", "no such node")
	s.expectOrders()
	s.run(0, "node remove cp1 --yes --address cp1.lab.test")
	s.run(0, "node remove "+w1.addr.String()+" --yes --no-drain --address cp3.lab.test")
	cp3.powerOff()
	s.run(exitFailure, "node remove cp2 --yes --address cp2.lab.test", "none answers")
	s.run(0, "node replace cp3 --yes --address cp2.lab.test")
	s.expectOrders("cp2 remove cp1 replace=false drain=5m0s", "cp3 remove w1 replace=false drain=0s", "cp2 remove cp3 replace=true drain=0s")
	for _, verb := range []string{"remove", "replace", "reset"} {
		s.run(exitFailure, "node "+verb+" cp2 --yes --address cp2.lab.test", "would lose the cluster")
	}
	s.expectOrders()
}

func TestResetRemovesThenWipes(t *testing.T) {
	s, _, _, cp3, _ := newFakeCluster(t)
	s.run(0, "node reset cp1 --dry-run", "remove cp1", "empty its state partition")
	s.run(exitInvalid, "node reset cp1", "--yes")
	cp3.powerOff()
	s.run(exitFailure, "node reset cp3 --yes", "Nothing was changed")
	s.expectOrders()
	s.run(0, "node reset cp1 --yes --drain-timeout 1m")
	s.expectOrders("cp2 remove cp1 replace=false drain=1m0s", "cp1 power id-cp1 reset=true removed=true")
}

func TestAnInterruptedResetFinishesUnderTheSameName(t *testing.T) {
	s, _, _, _, _ := newFakeCluster(t)
	s.set(func() { s.refuse = nodeapi.PowerPath })
	s.run(exitFailure, "node reset w1 --yes", "run the command again")
	s.run(0, "node reset w1 --yes")
	s.expectOrders("cp1 remove w1 replace=false drain=5m0s", "w1 power id-w1 reset=true removed=true")
	if notes, _ := filepath.Glob("secrets/reset-*"); len(notes) > 0 {
		t.Errorf("left %v", notes)
	}
}

func TestResetOfMachinesThatHoldNoName(t *testing.T) {
	s, cp1, cp2, cp3, w1 := newFakeCluster(t)
	fresh, removed, impostor := s.blank("w2", pki.Worker), s.member("w3", pki.Worker), s.member("w4", pki.Worker)
	s.set(func() { removed.joined, impostor.joined, impostor.status.MachineID = false, false, "id-w1" })
	s.run(exitFailure, "node reset --yes "+impostor.addr.String(), "knows at another address")
	s.run(0, "node reset --yes "+fresh.addr.String())
	s.set(func() { s.stale = true })
	s.run(exitFailure, "node reset --yes "+removed.addr.String(), "can reach Kubernetes")
	s.set(func() { s.stale = false })
	s.run(0, "node reset --yes "+removed.addr.String())
	s.expectOrders("w2 power id-w2 reset=true removed=false", "w3 power id-w3 reset=true removed=true")

	s.set(func() { w1.status.MachineID = "wiped" })
	s.run(exitFailure, "node reset w1 --yes", "another machine answers")
	cp1.powerOff()
	cp2.powerOff()
	cp3.powerOff()
	s.run(0, "node reset --yes "+w1.addr.String(), "no control plane of its cluster answers")
	s.expectOrders("w1 power wiped reset=true removed=false")
}

func TestRebootSparesTheQuorum(t *testing.T) {
	const voter, learner, down, lost, off = nodeapi.EtcdVoter, nodeapi.EtcdLearner, nodeapi.EtcdDown, nodeapi.EtcdNoQuorum, "off"
	for name, c := range map[string]struct {
		states []nodeapi.EtcdState
		exit   int
	}{
		"all well":           {[]nodeapi.EtcdState{nodeapi.EtcdLeader, voter, voter}, 0},
		"another is off":     {[]nodeapi.EtcdState{voter, voter, off}, exitFailure},
		"another is down":    {[]nodeapi.EtcdState{voter, voter, down}, exitFailure},
		"itself is down":     {[]nodeapi.EtcdState{down, voter, voter}, 0},
		"two voters":         {[]nodeapi.EtcdState{voter, voter, learner}, exitFailure},
		"itself a learner":   {[]nodeapi.EtcdState{learner, voter}, 0},
		"the only one":       {[]nodeapi.EtcdState{voter}, 0},
		"quorum lost":        {[]nodeapi.EtcdState{lost, off, off}, 0},
		"others out of view": {[]nodeapi.EtcdState{voter, off, off}, exitFailure},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFakeSite(t, threePeers)
			for i, state := range c.states {
				m := s.member("cp"+string(rune('1'+i)), pki.ControlPlane)
				if s.set(func() { m.status.Etcd.State = state }); state == off {
					m.powerOff()
				}
			}
			if c.exit == 0 {
				s.run(0, "node reboot cp1 --yes")
				s.expectOrders("cp1 power id-cp1 reset=false removed=false")
			} else {
				s.run(c.exit, "node reboot cp1 --yes", "etcd needs 2")
				s.expectOrders()
			}
		})
	}
}

func TestBootstrap(t *testing.T) {
	s := newFakeSite(t, threePeers)
	cp1, cp2, w1 := s.blank("cp1", pki.ControlPlane), s.blank("cp2", pki.ControlPlane), s.blank("w1", pki.Worker)
	s.run(exitInvalid, "bootstrap --node cp2 --without cp3.lab.test", "never been a member", "stays powered off", "--yes")
	s.run(0, "bootstrap --node cp2 --without cp3.lab.test --dry-run")
	s.run(exitInvalid, "bootstrap --node "+w1.addr.String(), "is a worker")
	s.run(exitFailure, "bootstrap --node cp3.lab.test", "cp3.lab.test")
	s.expectOrders()
	for _, node := range []string{"cp2", "cp2.lab.test", cp2.addr.String()} {
		s.run(0, "bootstrap --node "+node)
		s.expectOrders("cp2 /v1/bootstrap []")
	}
	s.run(0, "bootstrap --node cp2 --without cp1.lab.test --without cp3.lab.test --yes")
	s.expectOrders("cp2 /v1/bootstrap [cp1.lab.test cp3.lab.test]")
	s.set(cp1.join)
	s.run(exitFailure, "bootstrap --node cp2 --without cp1.lab.test --yes", "not found a second")
	s.expectOrders()
}

func TestOnlyYesConfirms(t *testing.T) {
	for answer, want := range map[string]bool{"y\n": true, " YES\r\n": true, "\n": false, "": false, "n\n": false, "yesterday\n": false} {
		if err := prompt(t.Context(), strings.NewReader(answer), io.Discard, "Go?"); (err == nil) != want {
			t.Errorf("%q: got %v", answer, err)
		}
	}
}

func TestWrongCallsOfOperatingCommands(t *testing.T) {
	s := newFakeSite(t, threePeers)
	for line, want := range map[string]string{
		"node":                            "--help",
		"node rest cp1":                   "unknown command",
		"node reset":                      "accepts 1 arg",
		"status --timeout 0":              "more than zero",
		"status --address a:b":            "is not a host",
		"status --address a,b":            "is not a host",
		"logs --lines 0":                  "at least 1",
		"bootstrap":                       "--node",
		"support-bundle -o -":             "name a file",
		"secrets revoke one":              "is not a generation",
		"secrets revoke --yes":            "rotate` first",
		"status -f gone/c.yaml":           "imgctl init",
		"node remove a --drain-timeout 0": "--no-drain",
		"node remove a --drain-timeout 1m --no-drain": "no-drain",
		"secrets rotate --offline --address a":        "offline",
	} {
		s.run(exitInvalid, line, want)
	}
}
