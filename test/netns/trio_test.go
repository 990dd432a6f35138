//go:build e2e

package netns

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

const storagePool = `pools:
  storage:
    labels: {example.com/tier: storage, node-role.kubernetes.io/storage: ""}
    taints: ["example.com/storage=true:NoSchedule"]
    components: {kubelet: {config: {maxPods: 30}}}
`

func TestThreeControlPlanes(t *testing.T) {
	s := newSite(t, threePeers+storagePool)
	cp1, cp2, cp3 := s.trio(t)
	w1 := s.add(t, "w1", 21, s.imgctl(t, "ignition", "--pool", "storage"))
	// One that waits for the lease costs little. The kubelets' serving certificates need a leader.
	for _, m := range []*machine{cp1, cp2, cp3} {
		m.pods += ",kube-controller-manager"
	}
	var before witness

	stage(t, "all at once", func(t *testing.T) {
		bringUp(t, cp3, cp2, cp1)
		before = writeWitness(t, cp2)
		before.wantCluster(t, cp1, cp2, cp3)
		for _, m := range []*machine{cp1, cp2, cp3} {
			wantText(t, string(readFile(t, m.path("/etc/kubernetes/manifests/etcd.yaml"))), "--initial-cluster-state=existing")
			installs, _ := os.ReadFile(m.logs() + "/journal/helm")
			if founder := m == cp1; founder != (len(installs) > 0) {
				t.Errorf("%s ran helm with %q", m.name, installs)
			}
		}
	})

	stage(t, "a worker from a pool", func(t *testing.T) {
		bringUp(t, w1)
		before.wantReady(t, cp1, cp2, cp3, w1)
		t.Log("\n" + s.imgctl(t, "status"))
		client := cp3.api(t)
		eventually(t, func() error {
			node := get[kubeapi.Node](t, client, kubeapi.NodesPath+"/w1")
			_, hasRole := node.Metadata.Labels["node-role.kubernetes.io/storage"]
			if !hasRole || node.Metadata.Labels["example.com/tier"] != "storage" || node.Status.Capacity["pods"] != "30" ||
				!slices.Contains(node.Spec.Taints, kubeapi.Taint{Key: "example.com/storage", Value: "true", Effect: "NoSchedule"}) ||
				node.Metadata.Annotations[nodeapi.MachineAnnotation] != w1.state().MachineID {
				return fmt.Errorf("the Node lacks something of its pool: %+v", node)
			}
			return nil
		})
		for _, path := range []string{"/etc/kubernetes/pki/ca.key", "/var/lib/imgctl/encryption.key"} {
			if _, err := os.Stat(w1.path(path)); err == nil {
				t.Errorf("the worker has %s", path)
			}
		}
	})

	stage(t, "the founder wiped", func(t *testing.T) {
		cp1.wipe(t)
		wantRenewals(t, cp2, w1)
		bringUp(t, cp1)
		before.wantCluster(t, cp1, cp2, cp3)
		before.wantReady(t, cp1, cp2, cp3, w1)
	})

	stage(t, "only etcd's data lost", func(t *testing.T) {
		cp2.powerOff(t)
		must(t, os.RemoveAll(cp2.path("/var/lib/etcd")))
		bringUp(t, cp2)
		before.wantCluster(t, cp1, cp2, cp3)
		before.wantReady(t, cp1, cp2, cp3, w1)
	})

	stage(t, "the whole site off, and the worker wiped", func(t *testing.T) {
		for _, m := range s.machines {
			m.powerOff(t)
		}
		w1.wipe(t)
		bringUp(t, s.machines...)
		before.wantCluster(t, cp1, cp2, cp3)
		before.wantReady(t, cp1, cp2, cp3, w1)
	})

	stage(t, "two of three wiped", func(t *testing.T) {
		cp1.wipe(t)
		cp2.wipe(t)
		boot(t, cp1, cp2)
		// Each has found the survivor, and has been turned away by it.
		cp1.await(t, `join through 192\.0\.2\.13.*no quorum`)
		cp2.await(t, `join through 192\.0\.2\.13.*no quorum`)
		wantText(t, s.refused(t, "bootstrap", "--node", "192.0.2.11", "--without", "192.0.2.13", "--yes"), "member")
		s.refused(t, "node", "replace", "cp1", "--yes")
		t.Log("\n" + s.imgctl(t, "status"))
		if report := s.status(t); report.Ready || report.ClusterID != before.clusterID {
			t.Errorf("the status is %+v", report)
		}
		wantNoMember(t, cp1, cp2)
		if list := cp3.etcdList(t); len(list.Members) != 3 || list.Header.ClusterID != before.etcdID {
			t.Errorf("the survivor sees %+v", list)
		}
		before.wantStored(t, cp3)
	})
}

// wantRenewals checks that a kubelet reaches the API: its Lease is renewed from now on.
func wantRenewals(t *testing.T, controlPlane, m *machine) {
	t.Helper()
	client, path := controlPlane.api(t), kubeapi.LeasesPath+"/"+m.name
	first := get[kubeapi.Lease](t, client, path).Spec.RenewTime
	eventually(t, func() error {
		if get[kubeapi.Lease](t, client, path).Spec.RenewTime == first {
			return fmt.Errorf("%s has not renewed its Lease since %s", m.name, first)
		}
		return nil
	})
}

// wantStored reads the witness from one member's own data, which needs no quorum.
func (w witness) wantStored(t *testing.T, m *machine) {
	type etcdRange struct {
		Key          []byte                   `json:"key"`
		Serializable bool                     `json:"serializable"`
		Found        []struct{ Value []byte } `json:"kvs,omitempty"`
	}
	for kind, content := range map[string]string{"secrets": "k8s:enc:", "configmaps": witnessValue} {
		key := strings.Join([]string{"/registry", kind, "default", w.name}, "/")
		stored, err := kubeapi.Send(t.Context(), m.etcd(t), "POST", "/v3/kv/range", etcdRange{Key: []byte(key), Serializable: true})
		must(t, err)
		if len(stored.Found) != 1 || !bytes.Contains(stored.Found[0].Value, []byte(content)) {
			t.Errorf("%s holds %q at %s", m.name, stored.Found, key)
		}
	}
}
