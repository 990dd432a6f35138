package cli

import (
	"os"
	"slices"
	"testing"

	"github.com/gofrs/flock"

	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

var (
	staged     = []string{"snapshot", "stage", "stage", "stage", "stage"}
	apiServers = []string{"cp2 control-plane", "cp3 control-plane", "cp1 control-plane"}
)

func concludedAs(replaces string) []string {
	return []string{"image " + replaces, "cp2 etcd", "cp3 etcd", "cp1 etcd", "cp1 addons"}
}

func reboots(kind string, names ...string) (orders []string) {
	for _, name := range names {
		orders = append(orders, "drain "+name, name+" "+kind, "uncordon "+name)
	}
	return orders
}

func newUpgradeSite(t *testing.T) (*fakeSite, map[string]*fakeMachine) {
	t.Helper()
	s, m := newRunningCluster(t, threePeers)
	s.writeUpdate("a.update", 1)
	return s, m
}

func (s *fakeSite) forgetOrders() { s.set(func() { s.orders = nil }) }

func TestUpgradeGoesInOrderAndConcludes(t *testing.T) {
	s, _ := newUpgradeSite(t)
	s.run(0, "upgrade . --dry-run", "Dry run", "cp1, cp2, cp3, w1")
	s.expectOrders()
	s.must(os.WriteFile("healthy", []byte("#!/bin/sh\necho \"$IMGCTL_NODE is well\"\n"), 0o700))
	s.run(0, "upgrade . --health-command ./healthy", "cp2 is well", "w1 is well", "sent 1.0 of 1.0 MiB", "The cluster runs cilium-kpr")
	s.expectOrders(slices.Concat(staged, apiServers, reboots("boot", "cp2", "cp3", "cp1", "w1"), concludedAs("[before]"))...)
	s.set(func() { s.cordoned["w1"] = true })
	s.run(0, "upgrade a.update", "Nothing to upgrade")
	s.expectOrders("uncordon w1", "cp1 addons")
	s.run(1, "rollback --yes", "has concluded its upgrade")
	s.expectOrders()
}

func TestUpgradeAfterABadImage(t *testing.T) {
	s, m := newUpgradeSite(t)
	s.set(func() { m["cp2"].givesUp = nodeapi.ChangeBoot })
	s.run(1, "upgrade a.update", "cp2 gave up the change (boot)")
	s.expectOrders(slices.Concat(staged, apiServers, reboots("boot", "cp2"))...)
	s.run(0, "status", "cp1: an upgrade is half done")
	s.set(func() { m["cp2"].givesUp = "" })
	s.writeUpdate("b.update", 2)
	s.run(exitInvalid, "upgrade .", "several updates")
	s.run(0, "upgrade b.update --no-drain")
	s.expectOrders(slices.Concat(staged[:1], apiServers, staged[1:], apiServers, []string{"cp2 boot", "cp3 boot", "cp1 boot", "w1 boot"}, concludedAs("[before]"))...)
}

func TestUpgradeStopsAndResumes(t *testing.T) {
	s, m := newUpgradeSite(t)
	s.run(1, "upgrade a.update --health-command false", "health command failed after cp2")
	s.forgetOrders()
	s.run(0, "upgrade a.update --node cp1 --node cp2 --node cp3", "has not concluded", "this image: w1")
	s.expectOrders(slices.Concat(staged[:1], reboots("boot", "cp3", "cp1"))...)
	s.set(func() { s.budgeted = "w1" })
	s.run(1, "upgrade a.update", "a budget holds its pods")
	s.expectOrders("snapshot", "drain w1", "uncordon w1")
	// A run was killed while w1 rebooted.
	lists := 0
	s.set(func() {
		s.turn, s.cordoned["w1"] = "killed", true
		m["w1"].take(nodeapi.ChangeOrder{MachineID: "id-w1", ID: "1", Limit: 1, Kind: nodeapi.ChangeBoot, RootHash: m["w1"].status.Slots.Idle.RootHash})
		s.turn, s.orders, s.listed = "", nil, func() {
			if lists++; lists == 5 {
				m["w1"].asked()
			}
		}
	})
	s.run(0, "upgrade a.update", "w1: waiting for the end of a change (boot)")
	s.expectOrders(append([]string{"uncordon w1"}, concludedAs("[before]")...)...)
}

func TestARerunDoesNotPassAFailingHealthCommand(t *testing.T) {
	s, _ := newUpgradeSite(t)
	s.must(os.WriteFile("healthy", []byte("#!/bin/sh\ntest \"$IMGCTL_NODE\" != w1\n"), 0o700))
	s.run(1, "upgrade a.update --health-command ./healthy", "health command failed after w1")
	s.forgetOrders()
	s.run(1, "upgrade a.update --health-command ./healthy", "health command failed after w1")
	s.expectOrders()
	s.run(1, "rollback --yes --health-command ./healthy", "health command failed after w1")
	s.expectOrders(reboots("rollback", "w1")...)
	s.run(1, "rollback --yes --health-command ./healthy", "health command failed after w1")
	s.expectOrders()
}

func TestUpgradeRefusesBeforeAnythingChanges(t *testing.T) {
	s, m := newUpgradeSite(t)
	w1, cp3 := &m["w1"].status, &m["cp3"].status
	for _, c := range []struct {
		exit       int
		args, want string
		spoil      func()
	}{
		{exitInvalid, "--node w1", "newer than the API server", func() {}},
		{exitInvalid, "--node cp1", "newer than the API server", func() {}},
		{exitInvalid, "--node w2", "no node is known", func() {}},
		{exitInvalid, "--pool none", "no node is in a pool", func() {}},
		{exitInvalid, "--max-unavailable 0", "1 or more", func() {}},
		{exitInvalid, "", "w1 is arm64", func() { w1.Image.Arch = "arm64" }},
		{exitInvalid, "", "w1 takes only signed images", func() { w1.Image.Trusts = [][]byte{{1}} }},
		{exitInvalid, "", "needs slots of 4096 MiB", func() { w1.Slots.Size /= 2 }},
		{exitInvalid, "", "minor releases behind", func() { w1.Slots.Running.Kubernetes = "v1.32.0" }},
		{exitInvalid, "", "one minor release at a time", func() { cp3.Slots.Running.Kubernetes = "v1.34.0" }},
		{exitInvalid, "", "cannot go down", func() { cp3.Slots.Running.Kubernetes = "v1.37.0" }},
		{exitInvalid, "", "cp3 runs 3.9.0", func() { cp3.Slots.Etcd = "3.9.0" }},
		{exitInvalid, "", "has not concluded", func() { cp3.Slots.EtcdHeld = true }},
		{exitInvalid, "", "run `imgctl apply` first", func() {
			m["cp3"].settings.Config.Components.APIServer.FeatureGates = map[string]bool{"LongGone": true}
		}},
		{1, "", "w1 is not ready", func() { w1.Ready = false }},
		{1, "", "etcd needs 2", func() { cp3.Etcd = &nodeapi.EtcdStatus{State: nodeapi.EtcdDown} }},
		{1, "", "another has the turn", func() { s.turn = "another" }},
	} {
		worker, workerSlots, server, serverSlots, settings := *w1, *w1.Slots, *cp3, *cp3.Slots, *m["cp3"].settings
		s.set(c.spoil)
		s.run(c.exit, "upgrade a.update "+c.args, c.want)
		s.set(func() {
			*w1, *w1.Slots, *cp3, *cp3.Slots, *m["cp3"].settings, s.turn = worker, workerSlots, server, serverSlots, settings, ""
		})
	}
	lock := flock.New("secrets/turn.lock")
	s.must(lock.Lock())
	s.run(1, "upgrade a.update", "another imgctl")
	s.must(lock.Unlock())
	s.run(exitInvalid, "upgrade cluster.yaml", "not an update file")
	disktest.Flip(t, "a.update", 100_000)
	s.run(exitInvalid, "upgrade a.update", "damaged")
	s.expectOrders()
}

func TestALostTurnStopsTheRollout(t *testing.T) {
	s, m := newUpgradeSite(t)
	s.set(func() {
		// This keeps the command waiting until it renews its turn.
		m["cp2"].status.Changing = &nodeapi.Change{Kind: nodeapi.ChangeCertificates}
		s.listed = func() {
			if s.turn != "" {
				s.turn = "another"
			}
		}
	})
	s.run(1, "upgrade a.update", "has passed to another")
	s.expectOrders()
}
