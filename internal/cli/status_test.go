package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/operate"
	"github.com/imgctl/imgctl/internal/pki"
)

func (s *fakeSite) report(exit int, flags string) (report operate.Report) {
	s.t.Helper()
	stdout, _ := s.run(exit, "status --json "+flags)
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		s.t.Fatal(err, stdout)
	}
	return report
}

func TestStatusShowsEachMachineOnce(t *testing.T) {
	s, cp1, _, cp3, w1 := newFakeCluster(t)
	s.run(0, "status --wait", "NAME ROLE ADDRESS STEP KUBERNETES IMAGE REVISION ETCD",
		"cp1 control-plane "+cp1.addr.String()+" Ready Ready flannel v1.36.3 r1 voter", "w1 worker "+w1.addr.String()+" Ready Ready")
	for _, flags := range []string{"", "--address " + cp1.addr.String() + ":7443 --address w1.lab.test"} {
		if r := s.report(0, flags); !r.Ready || len(r.Nodes) != 4 || r.ClusterID != "c-1" || r.APIVersion != "imgctl/v1" || r.Kind != "ClusterStatus" {
			t.Errorf("%q: got %+v", flags, r)
		}
	}
	if r := s.report(0, "--wait --address w1.lab.test"); len(r.Nodes) != 1 || r.ClusterID != "" || r.Record != nil {
		t.Errorf("a worker spoke for the cluster: %+v", r)
	}

	cp1.powerOff()
	s.set(func() { cp3.hung = true })
	if r := s.report(0, ""); r.Ready || len(r.Nodes) != 4 || r.Nodes[0].Problem == "" || !r.Nodes[1].Ready || r.Nodes[2].Ready {
		t.Errorf("got %+v", r)
	}
	s.set(func() { s.stale = true })
	s.run(0, "status --address cp2.lab.test", "last one seen", "w1 worker", "cp1: no route to host")
}

func TestStatusBeforeFounding(t *testing.T) {
	s := newFakeSite(t, threePeers+"nodes: [{name: w9, role: worker, macs: ['52:54:00:00:00:09']}]\n")
	s.run(exitFailure, "status", "no node answers", "cp2.lab.test")
	cp1 := s.blank("cp1", pki.ControlPlane)
	s.set(func() { cp1.status.Waiting, cp1.status.FirstError = "cp2 is silent", "no route" })
	s.run(0, "status", "cp1 control-plane cp1.lab.test [5/12] cluster", "- control-plane cp3.lab.test No answer",
		"cp1: waiting: cp2 is silent", "cp1: first error: no route", "w9: has not joined")
}

func TestStatusFindsControlPlanes(t *testing.T) {
	s, _, _, _, _ := newFakeCluster(t)
	s.writeFile("controlPlane: {discovery: {dns: all.lab.test, count: 3}, endpoint: 'gone.lab.test:6443'}\n")
	s.run(0, "status --wait", "w1 worker")
	s.writeFile("controlPlane: {discovery: {dns: all.lab.test, count: 5}}\n")
	s.run(0, "status", "3 of the 5 control planes")
	s.writeFile("controlPlane: {discovery: {dns: gone.lab.test, count: 3}, endpoint: 'cp2.lab.test:6443'}\n")
	s.run(0, "status", "w1 worker")
	s.writeFile("")
	s.run(exitInvalid, "status", "name a node with --address")
	s.writeFile("network: {podCIDRs: nonsense}\n")
	s.run(exitInvalid, "status", "podCIDRs", "--address")
	s.run(0, "status --address cp1.lab.test", "imgctl validate", "w1 worker")
	s.run(0, "logs w1 --address cp1.lab.test", "log of w1")
	s.run(exitInvalid, "apply --address cp1.lab.test", "podCIDRs")
}

func TestPeersThatHaveNotJoinedAreShownAndHoldNoSeat(t *testing.T) {
	s := newFakeSite(t, threePeers)
	s.member("cp1", pki.ControlPlane)
	s.blank("cp2", pki.ControlPlane)
	s.blank("cp3", pki.ControlPlane).powerOff()
	for _, flags := range []string{"", "--address cp1.lab.test"} {
		if r := s.report(0, flags); r.Ready || len(r.Nodes) != 3 || r.Nodes[1].Joined || r.Nodes[1].Status == nil || r.Nodes[2].Address != "cp3.lab.test" {
			t.Errorf("%q: got %+v", flags, r)
		}
	}
	s.run(0, "logs cp2 --address cp1.lab.test", "log of cp2")
	s.run(exitFailure, "node remove cp1 --yes", "would lose the cluster")
	s.run(0, "node reboot cp1 --yes", "only voter")
	s.run(0, "node reset cp2 --yes")
	s.expectOrders("cp1 power id-cp1 reset=false removed=false", "cp2 power id-cp2 reset=true removed=false")
}

func TestWaitLastsUntilEveryPeerIsReady(t *testing.T) {
	s := newFakeSite(t, threePeers)
	s.member("cp1", pki.ControlPlane)
	s.member("cp2", pki.ControlPlane)
	s.run(exitFailure, "status --wait --timeout 300ms", "300ms")
	cp3 := s.blank("cp3", pki.ControlPlane)
	s.set(func() {
		calls := 0
		cp3.asked = func() {
			if calls++; calls == 2 {
				cp3.join()
			}
		}
	})
	s.run(0, "status --wait", "cp3: [5/12] cluster", "cp3 control-plane "+cp3.addr.String()+" Ready")

	s.set(func() { cp3.status.Ready, cp3.status.Stuck, cp3.status.LastError = false, true, "wrong version" })
	s.run(exitFailure, "status --wait", "cp3 is stuck: wrong version")
	s.run(0, "status", "Stuck at [5/12]")
}

func TestTwoClustersAreAFaultAndStopOrders(t *testing.T) {
	s, _, _, cp3, w1 := newFakeCluster(t)
	s.set(func() { w1.status.ClusterID, w1.status.Role = "c-2", "control-plane" })
	s.run(0, "status --address w1.lab.test --address cp1.lab.test", "w1: says that it belongs to a DIFFERENT CLUSTER")
	s.run(exitFailure, "status --wait", "DIFFERENT CLUSTER")
	s.run(0, "secrets rotate --dry-run --address w1.lab.test --address cp1.lab.test")
	s.run(exitFailure, "kubeconfig --address w1.lab.test", "only workers answer")

	s.set(func() { cp3.status.ClusterID = "c-2" })
	for _, line := range []string{"status", "status --address cp1.lab.test", "kubeconfig", "secrets rotate", "node remove w1 --yes", "node reset w1 --yes"} {
		s.run(exitFailure, line, "2 DIFFERENT CLUSTERS", "c-2 on cp3")
	}
	s.expectOrders()
}

func TestServersOfRevokedGenerationsAreRefused(t *testing.T) {
	s, _, _, _, _ := newFakeCluster(t)
	s.run(0, "secrets rotate --offline")
	s.run(0, "status")
	s.run(0, "secrets revoke --offline --yes")
	for _, line := range []string{"status", "logs", "kubeconfig"} {
		s.run(exitFailure, line, "revoked")
	}
}

func TestTextOfNodesCannotSteerATerminal(t *testing.T) {
	s, _, _, _, w1 := newFakeCluster(t)
	const text = "a\x1b[2J\r\u009b\u202e\x7f\nFORGED"
	s.set(func() {
		w1.status.Waiting, w1.status.Revision, w1.status.FirstError, w1.log = text, text, text, strings.TrimSuffix(text, "FORGED")
		s.refuse = nodeapi.PowerPath
	})
	for line, exit := range map[string]int{"status": 0, "status --json": 0, "logs w1": 0, "node reboot w1 --yes": exitFailure} {
		stdout, stderr := s.run(exit, line)
		if all := stdout + stderr; strings.Contains(all, "\nFORGED") || strings.ContainsFunc(all, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("%s printed %q", line, all)
		}
	}
}

func TestKubeconfigComesFromAnyControlPlane(t *testing.T) {
	s, cp1, cp2, cp3, _ := newFakeCluster(t)
	cp1.powerOff()
	s.set(func() { s.refuse = nodeapi.AdminCertificatePath })
	s.run(0, "kubeconfig", "server: https://cp3.lab.test:6443", "depends on one node, cp3", "controlPlane.endpoint")
	s.set(func() { cp2.endpoint, cp3.endpoint = "api.lab.test:443", "api.lab.test:443" })
	if _, stderr := s.run(0, "kubeconfig", "server: https://api.lab.test:443"); stderr != "" {
		t.Errorf("got %s", stderr)
	}
}
