//go:build e2e

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/builder"
)

const (
	olderImage labImage = "1.35"
	newerImage labImage = "1.36"
)

func TestUpgradeAndRecoverTwoNodes(t *testing.T) {
	if !isolated() {
		olderImage.build(t, "qcow2", "kubernetes: '1.35'\n")
		newerImage.build(t, "qcow2,update", "")
		qemu(t)
		runIsolated(t)
		return
	}
	l := bootLab(t, 1, olderImage)
	controlPlane, worker := l.Members[0], l.Members[1]
	wantText(t, l.refused("upgrade", newerImage.dir()), "1.35")
	l.edit(`(?m)^profile:.*`, "profile: "+newerImage.profile())

	l.stage("a power cut while the slot is written", func() {
		upgrade := l.command("upgrade", newerImage.dir())
		upgrade.Stdout, upgrade.Stderr = t.Output(), t.Output()
		must(t, upgrade.Start())
		// The seventh field counts the sectors written to slot B.
		l.shell(worker, `until [ $(awk '{print $7}' /sys/block/vda/vda5/stat) -gt 20000 ]; do sync; sleep 0.1; done`)
		worker.Kill()
		must(t, upgrade.Process.Kill())
		_ = upgrade.Wait()
		must(t, worker.PowerOn())
		must(t, worker.WaitReady(l.ctx))
		l.wantRunning(worker, olderImage)
		if idle := l.slots(worker).Idle; idle.RootHash != "" {
			t.Errorf("the half-written slot counts as %+v", idle)
		}
	})

	l.stage("1.35 to 1.36", func() {
		checked := filepath.Join(t.TempDir(), "checked")
		l.order("upgrade", newerImage.dir(), "--timeout", "2h", "--health-command", `echo "$IMGCTL_NODE" >>`+checked)
		names, err := os.ReadFile(checked)
		must(t, err)
		wantText(t, string(names), controlPlane.Hostname, worker.Hostname)
		l.wantRunning(worker, newerImage)
		image := l.wantRunning(controlPlane, newerImage)
		running := l.shell(controlPlane, "kubectl get nodes --no-headers; kubectl --namespace kube-system get pods -o 'jsonpath={..spec.containers[*].image}'")
		wantText(t, running, image.Containers["kube-apiserver"].Reference(), image.Containers["kube-proxy"].Reference())
		if strings.Contains(running, "1.35") || strings.Contains(running, "SchedulingDisabled") {
			t.Errorf("something is left of the upgrade:\n%s", running)
		}
		wantText(t, l.refused("rollback", "--yes"), "1.36")
	})

	l.stage("a restore after the control plane was wiped", func() {
		backup := filepath.Join(t.TempDir(), "cluster.backup")
		l.order("etcd", "snapshot", "-o", backup)
		controlPlane.Kill()
		l.edit(`(?m)^controlPlane:\n`, "controlPlane:\n  bootstrap: manual\n")
		config, err := command(t, "ignition", "-f", l.clusterFile, "--role", "control-plane").Output()
		must(t, err)
		controlPlane.Dir, controlPlane.Image, controlPlane.Ignition = t.TempDir(), readBuilt(t, newerImage.dir()).path(builder.DefaultFormat), config
		must(t, controlPlane.PowerOn())
		l.shell(controlPlane, "until journalctl --unit firstbootd | grep -q 'imgctl bootstrap'; do sleep 1; done")
		l.order("etcd", "restore", backup, "--yes", "--timeout", "2h")
	})

	l.stage("400 days off", func() {
		for _, m := range l.Members {
			l.shell(m, "sync")
			m.Kill()
			m.Ahead = 400 * 24 * time.Hour
			must(t, m.PowerOn())
		}
		for _, m := range l.Members {
			must(t, m.WaitReady(l.ctx))
		}
		wantText(t, l.shell(controlPlane, "journalctl --boot --unit firstbootd --output cat"), "renewing its certificates")
		l.order("certs", "check")
	})

	l.stage("a machine with the older image updates itself", func() {
		l.shell(worker, "sync")
		worker.Kill()
		worker.Dir = t.TempDir()
		must(t, worker.PowerOn())
		must(t, worker.WaitReady(l.ctx))
		l.wantRunning(worker, newerImage)
		// Its disk was the workload's.
		l.inApp("sh -c 'echo " + l.data + " >/data/file'")
	})
}
