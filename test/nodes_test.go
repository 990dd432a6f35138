//go:build e2e

package test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/imgctl/imgctl/internal/check"
)

// flannelDir is to the flannel profile what workDir is to the default one.
func flannelDir() string { return workDir + "-flannel" }

// wantSkipped takes the output of the checks.
func wantSkipped(t *testing.T, text string, want ...string) {
	t.Helper()
	var got []string
	for _, match := range regexp.MustCompile(`(?m)^`+string(check.Skipped)+` +(\S+)`).FindAllStringSubmatch(text, -1) {
		got = append(got, match[1])
	}
	if !slices.Equal(got, want) {
		t.Errorf("the skipped checks are %q, want %q", got, want)
	}
}

// checkedRun returns the arguments of `imgctl run --check`.
func checkedRun(args ...string) []string {
	if os.Getenv(debugVariable) != "" {
		args = append(args, "--debug-shell")
	}
	return append([]string{"run", "--check"}, args...)
}

func TestTwoCiliumNodes(t *testing.T) {
	text := imgctl(t, checkedRun("--profile", profileName, "--workers", "1", "-o", workDir)...)
	wantText(t, text, "2 of 2 Ready", "over 2 paths")
	wantSkipped(t, text)
}

func TestResetSparesOtherDisks(t *testing.T) {
	// The machines' addresses must lead nowhere from here, whatever a command makes of them.
	if !isolated() {
		imgctl(t, "build", "--profile", "flannel", "-o", flannelDir())
		qemu(t)
		runIsolated(t)
		return
	}
	raiseLoopback(t)
	f := bootFleet(t, 1, readBuilt(t, flannelDir()), "flannel")
	controlPlane, worker := f.Members[0], f.Members[1]
	wantText(t, f.shell(worker, "ip rule"), "to 169.254.169.254 prohibit")

	const dataDisk = "/dev/disk/by-id/virtio-data0"
	const mountData = "mkdir -p /var/mnt/data && mount " + dataDisk + " /var/mnt/data"
	f.shell(worker, "mkfs.ext4 -q "+dataDisk+" && "+mountData+" && echo spared >/var/mnt/data/file && touch /var/lib/doomed && sync")

	before, boot := f.node(worker.Hostname), worker.Node()
	imgctl(t, "node", "reset", worker.Hostname, "--yes", "--drain-timeout", "30m", "-f", f.clusterFile, "--address", controlPlane.API(), "--address", worker.API())
	if <-boot.Done(); !boot.Rebooted() {
		t.Fatalf("the worker ended without a reboot: %v", boot.Err())
	}
	_, err := f.WaitReady(f.ctx)
	must(t, err)
	if after := f.node(worker.Hostname); after.UID == before.UID || readiness(after).Status != corev1.ConditionTrue {
		t.Errorf("the worker's Node was %s, and is %s with %+v", before.UID, after.UID, readiness(after))
	}
	wantText(t, f.shell(worker, "test ! -e /var/lib/doomed && "+mountData+" && cat /var/mnt/data/file"), "spared")
}

func readiness(node corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}
