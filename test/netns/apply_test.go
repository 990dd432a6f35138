//go:build e2e

package netns

import (
	"os"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

const (
	tunedComponents = `components:
  apiServer: {args: {audit-log-maxage: 7}}
  etcd: {args: {snapshot-count: 7000}}
  kubelet: {config: {serverTLSBootstrap: false, maxPods: 77}}
butane: [motd.bu]
`
	motd = "variant: fcos\nversion: 1.6.0\nstorage: {files: [{path: /etc/motd, contents: {inline: applied}}]}\n"
	// badValue has the right type, so only the API server can tell that it is wrong.
	badValue = `audit-log-maxage: 7, runtime-config: "nonsense/v1=maybe"`
)

func (m *machine) text(t testing.TB, path string) string { return string(readFile(t, m.path(path))) }

func (m *machine) starts() int { return strings.Count(m.said(), "] identity\n") }

func TestApplyToThreeControlPlanes(t *testing.T) {
	const pool = "pools: {edge: {labels: {tier: old, node-role.kubernetes.io/edge: ''}, taints: ['old=1:NoSchedule']}}\n"
	s := newSite(t, threePeers+noSigner+pool)
	cp1, cp2, cp3 := s.trio(t)
	w1 := s.add(t, "w1", 21, s.imgctl(t, "ignition", "--pool", "edge"))
	late := s.add(t, "w2", 22, w1.config)
	bringUp(t, cp1, cp2, cp3, w1)
	before := writeWitness(t, cp1)
	before.wantReady(t, cp1, cp2, cp3, w1)
	writeFile(t, s.dir+"/motd.bu", []byte(motd), 0o644)
	tuned := threePeers + tunedComponents + "pools: {edge: {labels: {tier: new}, taints: ['new=1:NoSchedule']}}\n"

	stage(t, "a rollout loses no acknowledged write", func(t *testing.T) {
		s.describe(t, tuned)
		wantText(t, s.order(t, "apply", "--dry-run"), "audit-log-maxage", "kube-apiserver", "/etc/motd")
		if _, err := os.Stat(cp1.path("/etc/motd")); err == nil {
			t.Error("a dry run has written a file")
		}
		awaitBalancing(t, w1, cp1, cp2, cp3)
		stop := keepWriting(t, w1, cp1, cp2, cp3)
		s.order(t, "apply")
		stop()
		before.wantCluster(t, cp1, cp2, cp3)
		for _, m := range []*machine{cp1, cp2, cp3} {
			wantText(t, m.text(t, "/etc/kubernetes/manifests/kube-apiserver.yaml")+m.text(t, "/etc/kubernetes/manifests/etcd.yaml"),
				"--audit-log-maxage=7", "--snapshot-count=7000", "--initial-cluster-state=existing")
			wantText(t, string(readFile(t, m.logs()+"/pods/kube-system_etcd-"+m.name+"_0/etcd/0.log")), `"snapshot-count":7000`)
		}
		wantEdge(t, cp1, w1)
	})

	stage(t, "a second run touches nothing", func(t *testing.T) {
		starts := cp1.starts() + w1.starts()
		s.order(t, "apply")
		if cp1.starts()+w1.starts() != starts {
			t.Error("a node has run its steps again")
		}
	})

	stage(t, "an old config gets the current settings", func(t *testing.T) {
		bringUp(t, late)
		wantEdge(t, cp1, late)
		late.powerOff(t)
		cp3.wipe(t)
		bringUp(t, cp3)
		wantText(t, cp3.text(t, "/etc/kubernetes/manifests/kube-apiserver.yaml"), "--audit-log-maxage=7")
		before.wantCluster(t, cp1, cp2, cp3)
	})

	stage(t, "a bad value is undone, and stops the rollout", func(t *testing.T) {
		s.describe(t, strings.Replace(tuned, "audit-log-maxage: 7", badValue, 1))
		wantText(t, s.refused(t, "apply", "--health-timeout", "40s"), "kube-apiserver last logged", "maybe")
		tried := 0
		for _, m := range []*machine{cp1, cp2, cp3} {
			tried += strings.Count(m.said(), "the former settings are back")
			if strings.Contains(m.text(t, "/etc/kubernetes/manifests/kube-apiserver.yaml")+m.text(t, "/etc/imgctl/node.json"), "nonsense") {
				t.Errorf("%s has kept the value", m.name)
			}
		}
		if tried != 1 {
			t.Errorf("%d control planes have tried it, want one", tried)
		}
		before.wantCluster(t, cp1, cp2, cp3)
	})

	stage(t, "what cannot change is refused", func(t *testing.T) {
		s.describe(t, tuned+"network: {dnsDomain: other.local}\n")
		wantText(t, s.refused(t, "apply"), "network.dnsDomain")
	})
}

func wantEdge(t *testing.T, controlPlane, m *machine) {
	t.Helper()
	node := get[kubeapi.Node](t, controlPlane.api(t), kubeapi.NodesPath+"/"+m.name)
	_, hasRole := node.Metadata.Labels["node-role.kubernetes.io/edge"]
	taints := map[string]bool{}
	for _, taint := range node.Spec.Taints {
		taints[taint.Key] = true
	}
	if node.Metadata.Labels["tier"] != "new" || hasRole || taints["old"] || !taints["new"] || node.Status.Capacity["pods"] != "77" || m.text(t, "/etc/motd") != "applied" {
		t.Errorf("%s does not have the new settings: %+v", m.name, node)
	}
}
