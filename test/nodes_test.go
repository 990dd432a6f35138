//go:build e2e

package test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/imgctl/imgctl/internal/check"
)

// gracePeriod is how long a node may be silent before it is no longer Ready.
const gracePeriod = 50 * time.Second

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

func runAndCheck(t *testing.T, args ...string) string {
	if os.Getenv(debugVariable) != "" {
		args = append(args, "--debug-shell")
	}
	return imgctl(t, append([]string{"run", "--check"}, args...)...)
}

func TestRunFlannelCluster(t *testing.T) {
	text := runAndCheck(t, "--profile", "flannel", "--control-planes", "3", "--workers", "1", "-o", flannelDir())
	wantText(t, text, "node cp3 is ready", "node worker1 is ready", "4 of 4 Ready", "over 12 paths", "Flannel enforces no network policy")
	wantSkipped(t, text, "no-kube-proxy", "network-policy")
}

func TestTwoCiliumNodes(t *testing.T) {
	text := runAndCheck(t, "--profile", profileName, "--workers", "1", "-o", workDir)
	wantText(t, text, "2 of 2 Ready", "over 2 paths")
	wantSkipped(t, text)
}

func TestThreeControlPlanesAndAWorker(t *testing.T) {
	// The machines' addresses must lead nowhere from here, whatever a command makes of them.
	if !isolated() {
		imgctl(t, "build", "--profile", "flannel", "-o", flannelDir())
		qemu(t)
		runIsolated(t)
		return
	}
	raiseLoopback(t)
	f := bootFleet(t)
	founder, second, worker := f.Members[0], f.Members[1], f.Members[3]
	for _, m := range f.Members {
		if founded := strings.Contains(f.said(m), "founder of"); founded != (m == founder) {
			t.Fatalf("%s is the founder: %t", m.Hostname, founded)
		}
	}
	results, err := check.Run(f.ctx, f.kubeconfig, check.Options{
		Timeout: f.hostTime(10 * time.Minute),
		Report:  func(result check.Result) { t.Log(result) },
		Waiting: func(name, reason string) { t.Log(name, reason) },
	})
	must(t, err)
	if !slices.ContainsFunc(results, func(r check.Result) bool { return r.Name == "cross-node" && r.Outcome == check.Passed }) {
		t.Error("no pod traffic crossed nodes")
	}
	wantText(t, f.shell(worker, "ip rule"), "to 169.254.169.254 prohibit")

	const dataDisk = "/dev/disk/by-id/virtio-data0"
	const mountData = "mkdir -p /var/mnt/data && mount " + dataDisk + " /var/mnt/data"
	f.shell(worker, "mkfs.ext4 -q "+dataDisk+" && "+mountData+" && echo spared >/var/mnt/data/file && touch /var/lib/doomed && sync")

	t.Log("the worker's connections:\n" + f.shell(worker, "ss -tn state established dport = :6443"))
	before := f.node(worker)
	f.wantReadyWithout(founder.Kill, founder.Hostname, worker.Hostname)
	wantText(t, f.shell(worker, "journalctl --unit imgctl-balancer --output cat | grep 'keeps failing'"), founder.Address().String())

	boot := worker.Node()
	imgctl(t, "node", "reset", worker.Hostname, "--yes", "--drain-timeout", "30m", "-f", f.clusterFile, "--address", second.API(), "--address", worker.API())
	if <-boot.Done(); !boot.Rebooted() {
		t.Fatalf("the worker ended without a reboot: %v", boot.Err())
	}
	must(t, founder.PowerOn())
	_, err = f.WaitReady(f.ctx)
	must(t, err)
	if after := f.node(worker); after.UID == before.UID || readiness(after).Status != corev1.ConditionTrue {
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

// wantReadyWithout cuts a node off and watches another, by the guests' clocks. It goes on until the
// lost one is no longer Ready, which shows that a controller is there to judge.
func (f *fleet) wantReadyWithout(cut func(), lost, survivor string) {
	renewed := func() time.Time {
		return fetch[coordinationv1.Lease](f, "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/"+survivor).Spec.RenewTime.Time
	}
	ready := func(name string) corev1.NodeCondition { return readiness(fetch[corev1.Node](f, "/api/v1/nodes/"+name)) }
	since, start := ready(survivor).LastTransitionTime, renewed()
	cut()
	var longest time.Duration
	for last := start; last.Sub(start) < 2*gracePeriod || ready(lost).Status == corev1.ConditionTrue; f.pause() {
		if now := ready(survivor); now.Status != corev1.ConditionTrue || !now.LastTransitionTime.Equal(&since) {
			f.t.Fatalf("%s did not stay Ready: %+v", survivor, now)
		}
		if now := renewed(); now.After(last) {
			f.t.Logf("%s renewed its Lease after %s, %s into the watch", survivor, now.Sub(last), now.Sub(start))
			longest, last = max(longest, now.Sub(last)), now
		}
	}
	if longest >= gracePeriod {
		f.t.Errorf("%s went %s without renewing its Lease", survivor, longest)
	}
}
