//go:build e2e

package test

import (
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/vm"
)

const (
	firstMAC  = "52:54:00:00:00:21"
	secondMAC = "52:54:00:00:01:21"
)

const tunedNode = `
components:
  apiServer:
    args: {audit-log-maxage: 7}
  controllerManager:
    args: {terminated-pod-gc-threshold: 77}
  etcd:
    args: {snapshot-count: 7000}
  kubelet:
    config:
      maxPods: 77
      enforceNodeAllocatable: [pods, kube-reserved]
nodes:
  - name: cp1
    role: control-plane
    macs: ["` + firstMAC + `"]
    labels: {example.com/tier: storage, node-role.kubernetes.io/storage: "yes"}
    taints: ["example.com/storage=true:NoSchedule"]
`

const bondedNode = `
nodes:
  - name: cp1
    role: control-plane
    macs: ["` + firstMAC + `", "` + secondMAC + `"]
    interfaces:
      - name: bond0
        bond: {mode: active-backup, members: ["` + firstMAC + `", "` + secondMAC + `"]}
        addresses: [10.0.2.21/24]
        gateway: 10.0.2.2
      - name: storage
        vlan: {id: 20, parent: bond0}
        addresses: [203.0.113.21/24]
`

const ipv6Node = `
network:
  podCIDRs: ["fd00:10:244::/56"]
  serviceCIDRs: ["fd00:10:96::/108"]
nodes:
  - name: cp1
    role: control-plane
    macs: ["` + firstMAC + `"]
`

// newListedMachine returns a machine with the config of node cp1, from a cluster file with settings.
func newListedMachine(t *testing.T, settings string, macs ...string) *machine {
	m := newMachine(t, shippedImage(t).path("qcow2"))
	must(t, os.WriteFile(m.cluster, []byte("apiVersion: imgctl/v1\nkind: Cluster\nname: test\nprofile: "+profileName+settings), 0o644))
	cmd := command(t, "ignition", "-f", m.cluster, "--node", "cp1")
	cmd.Stderr = t.Output()
	var err error
	m.config.Ignition, err = cmd.Output()
	must(t, err)
	// The cluster file's name must win.
	m.config.Hostname = "leased"
	for _, mac := range macs {
		m.config.Links = append(m.config.Links, vm.Link{MAC: mac})
	}
	return m
}

// wantKubeletAt checks the Node's address, and that the API server can reach the kubelet there.
func (m *machine) wantKubeletAt(addr string) {
	m.t.Helper()
	if got := m.shell(`kubectl get node cp1 -o 'jsonpath={.status.addresses[?(@.type=="InternalIP")].address}'`); got != addr {
		m.t.Errorf("the Node's address is %q, want %s", got, addr)
	}
	// After a move, the kubelet replaces the static pod's mirror.
	m.eventually("kubectl --namespace kube-system logs --limit-bytes 4000 etcd-cp1 | grep -q '\"level\"'")
}

// eventually repeats a command until it succeeds, for as long as the boot may last.
func (m *machine) eventually(command string) {
	m.t.Helper()
	m.shell("until " + command + "; do sleep 5; done")
}

func TestNodeSurvivesANewAddress(t *testing.T) {
	m := newListedMachine(t, tunedNode, firstMAC)
	rendered := imgctl(t, "render", "-f", m.cluster, "--node", "cp1", "--address", "10.0.2.15", "-o", t.TempDir())
	revision := regexp.MustCompile(`revision (\w+)`).FindStringSubmatch(rendered)
	if revision == nil {
		t.Fatal("render printed no revision")
	}
	wantSettings := func() {
		wantText(t, m.shell("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n' | grep -e ^--audit -e ^--terminated -e ^--snapshot"),
			"--audit-log-maxage=7", "--terminated-pod-gc-threshold=77", "--snapshot-count=7000")
		wantText(t, m.shell("kubectl get node cp1 -o 'jsonpath={.metadata.labels}{.metadata.annotations}{.spec.taints}{.status.capacity}'"),
			`"example.com/tier":"storage"`, `"node-role.kubernetes.io/storage":"yes"`, `"key":"example.com/storage"`, `"pods":"77"`,
			`"`+nodeapi.RevisionAnnotation+`":"`+revision[1]+`"`)
		wantText(t, m.shell("systemctl show --property ControlGroup kubelet containerd"), "/kube.slice/kubelet.service", "/kube.slice/containerd.service")
		if limit := m.shell("cat /sys/fs/cgroup/kube.slice/memory.max"); limit == "max" {
			t.Error("kube-reserved is not enforced")
		}
		if status, err := nodeapi.NewClient(m.Addr(nodeapi.Port), m.operator).Status(m.ctx); err != nil || status.Revision != revision[1] {
			t.Errorf("the status is %+v (%v), want revision %s", status, err, revision[1])
		}
	}

	m.boot()
	m.awaitReady()
	m.wantKubeletAt("10.0.2.15")
	wantSettings()
	m.shell("kubectl create secret generic hidden --from-literal text=in-a-secret && kubectl create configmap plain --from-literal text=in-a-config-map")
	// The ConfigMap came later, so once it shows, the Secret is in the file too.
	const etcdFile = " /var/lib/etcd/member/snap/db"
	m.eventually("grep -qa in-a-config-map" + etcdFile)
	m.shell("grep -qa k8s:enc:secretbox" + etcdFile + " && ! grep -qa in-a-secret" + etcdFile)
	m.shell(`grep -rq '"name":"hidden"' /var/log/kubernetes/audit`)
	wantText(t, m.shell("stat -c %a /var/lib/imgctl/encryption.key"), "600")
	const objects = "sha256sum /etc/kubernetes/pki/ca.crt /etc/kubernetes/pki/etcd/ca.crt; " +
		`kubectl get node/cp1 secret/hidden configmap/plain -o 'jsonpath={range .items[*]}{.metadata.uid} {.data}{"\n"}{end}'`
	before := m.shell(objects)

	m.shell("sync")
	m.config.Ignition, m.config.Subnet = nil, netip.MustParsePrefix("198.51.100.0/24")
	m.boot()
	m.awaitReady()
	wantText(t, m.said(), "moving the cluster from 10.0.2.15 to 198.51.100.15")
	m.wantKubeletAt("198.51.100.15")
	wantSettings()
	if after := m.shell(objects); after != before {
		t.Errorf("the cluster had\n%s\nand has\n%s", before, after)
	}
	stored := "kubectl --namespace kube-system get configmap kubeadm-config -o yaml; cat /var/lib/imgctl/apiservers.json; " +
		"grep -rF -e 10.0.2.15 /etc/kubernetes /var/lib/kubelet/kubeadm-flags.env || true"
	if text := m.shell(stored); strings.Contains(text, "10.0.2.15") || !strings.Contains(text, "198.51.100.15") {
		t.Errorf("the old address is left:\n%s", text)
	}
	m.eventually("kubectl get ciliumnode cp1 -o 'jsonpath={.spec.addresses}' | grep -qF 198.51.100.15")
	m.wantNoSecret()
}

func TestNodeOnABondWithAVLAN(t *testing.T) {
	m := newListedMachine(t, bondedNode, firstMAC, secondMAC)
	m.boot()
	m.await("founder of test")
	wantText(t, m.said(), "address: 10.0.2.21", "name: cp1")
	wantText(t, m.shell("cat /proc/net/bonding/bond0"), "active-backup", firstMAC, secondMAC)
	links := m.shell("ip -details address")
	wantText(t, links, "10.0.2.21/24", "storage@bond0", "802.1Q id 20", "203.0.113.21/24")
	if strings.Contains(links, "10.0.2.15") || strings.Contains(m.said(), "going on without") {
		t.Errorf("a link used DHCP or was not found:\n%s", links)
	}

	// A fresh disk, since a member goes on without its links.
	const otherMAC = "52:54:00:00:00:99"
	m.config.Dir, m.config.Links = t.TempDir(), []vm.Link{{MAC: otherMAC}}
	m.boot()
	m.await(otherMAC + "): this config is for another machine, cp1")
	wantText(t, m.said(), firstMAC+" or "+secondMAC)
	if strings.Contains(m.said(), "[2/9]") {
		t.Error("the wrong machine went on")
	}
}

func TestNodeWithIPv6Only(t *testing.T) {
	m := newListedMachine(t, ipv6Node, firstMAC)
	m.config.IPv6, m.config.NoIPv4 = true, true
	m.boot()
	// No port is forwarded over IPv6, so the console has to tell.
	m.await("node cp1 is ready")
	m.wantKubeletAt("fd00:2::5054:ff:fe00:21")
	wantText(t, m.shell("kubectl get service kubernetes -o 'jsonpath={.spec.clusterIP}'"), "fd00:10:96::1")
	if addrs := m.shell("ip -4 -oneline address show scope global"); addrs != "" {
		t.Errorf("the node has IPv4 addresses:\n%s", addrs)
	}
}
