//go:build e2e

package test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

func TestSmoke(t *testing.T) {
	m := newMachine(t, shippedImage(t).path("qcow2"))
	m.boot()
	m.awaitReady()
	wantText(t, m.shell(`kubectl get node cp1 -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}'`), "True")
	wantText(t, m.shell("helm status cilium --namespace kube-system"), "STATUS: deployed")
	if sets := m.shell("kubectl get daemonsets --all-namespaces -o name"); sets != "daemonset.apps/cilium" {
		t.Errorf("the DaemonSets are %q, want Cilium's alone", sets)
	}
	wantText(t, m.shell("stat -c %a:%U / /etc /var | uniq -c"), "3 755:root")
	if failed := m.shell("systemctl --failed --no-legend"); failed != "" {
		t.Errorf("failed units:\n%s", failed)
	}
	if pulls := m.shell("journalctl --unit containerd --output cat | grep -c PullImage || true"); pulls != "0" {
		t.Errorf("containerd logged %s pulls", pulls)
	}
	kubeconfig, err := command(t, "kubeconfig", "-f", m.cluster, "--address", m.Addr(nodeapi.Port)).Output()
	must(t, err)
	wantText(t, string(kubeconfig), "client-certificate-data")
	m.wantNoSecret()
}

// wantNoSecret looks for keys, plain or as the base64 of a config, on the console and in the journal.
func (m *machine) wantNoSecret() {
	const pattern = "PRIVATE KE[Y]|LS0tLS1CRUdJT[i]|data:[;,]"
	if found := regexp.MustCompile(pattern).FindString(m.said()); found != "" {
		m.t.Errorf("the console shows %q", found)
	}
	if count := m.shell("journalctl --all --output cat | grep -cE '" + pattern + "' || true"); count != "0" {
		m.t.Errorf("%s lines of the journal hold a secret", count)
	}
}

func TestRunWithChecks(t *testing.T) {
	shippedImage(t)
	// Other tests keep folders there from run to run.
	before, err := os.ReadDir(workDir)
	must(t, err)
	text := imgctl(t, "run", "--profile", profileName, "--check", "-o", workDir)
	wantText(t, text, "cut off from the network", "kubeadm: certs", "node cp1 is ready", "kube-proxy")
	wantSkipped(t, text, "cross-node")
	entries, err := os.ReadDir(workDir)
	must(t, err)
	for _, entry := range entries {
		if entry.IsDir() && !slices.ContainsFunc(before, func(old os.DirEntry) bool { return old.Name() == entry.Name() }) {
			t.Errorf("%s is left behind", entry.Name())
		}
	}
}

func TestPowerCutsDuringKubeadmInit(t *testing.T) {
	m := newMachine(t, shippedImage(t).path("qcow2"))
	for _, moment := range []string{
		"looking for an Ignition config", "kubeadm: certs", "waiting for the API server: GET /readyz", "kubeadm: addon",
	} {
		m.boot()
		m.await(moment)
	}
	m.boot()
	m.awaitReady()
	const identity = "cat /etc/machine-id; kubectl get namespace kube-system -o 'jsonpath={.metadata.uid}'"
	before := m.shell(identity)

	m.config.Ignition = nil
	m.boot()
	m.awaitReady()
	if again := regexp.MustCompile(`Ignition|kubeadm: (preflight|certs|kubeconfig|etcd|control-plane|controller-manager|scheduler|kubelet-start|upload-config|mark-control-plane|addon)|helm install`).FindString(m.said()); again != "" {
		t.Errorf("a reboot ran %q", again)
	}
	if after := m.shell(identity); after != before {
		t.Errorf("the machine and cluster were %q and are %q", before, after)
	}
}
