//go:build e2e

package netns

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/operate"
	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

// api returns a client of a control plane's own API server, with what `imgctl kubeconfig` gives.
func (m *machine) api(t testing.TB) (client kubeapi.Client) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	m.site.imgctl(t, "kubeconfig", "--address", m.address.String(), "-o", path)
	client, err := kubeapi.Load(path)
	must(t, err)
	client.Server, client.Ahead = fmt.Sprintf("https://%s:6443", m.address), m.usr.ahead
	return client
}

func (m *machine) etcd(t testing.TB) kubeapi.Client {
	t.Helper()
	pem := func(name string) []byte { return readFile(t, m.path("/etc/kubernetes/pki/etcd/"+name)) }
	client, err := kubeapi.New(fmt.Sprintf("https://%s:2379", m.address), pem("ca.crt"), pem("healthcheck-client.crt"), pem("healthcheck-client.key"))
	must(t, err)
	client.Ahead = m.usr.ahead
	return client
}

type etcdMember struct {
	ID        string `json:"ID"`
	Name      string `json:"name"`
	IsLearner bool   `json:"isLearner"`
}

type etcdList struct {
	Header struct {
		ClusterID string `json:"cluster_id"`
	} `json:"header,omitzero"`
	Members []etcdMember `json:"members,omitempty"`
}

func (m *machine) etcdList(t testing.TB) (list etcdList) {
	t.Helper()
	client := m.etcd(t)
	eventually(t, func() (err error) {
		list, err = kubeapi.Send(t.Context(), client, http.MethodPost, "/v3/cluster/member/list", etcdList{})
		return err
	})
	return list
}

// witness is a Secret and a ConfigMap, written before a fault.
type witness struct{ name, clusterID, etcdID string }

type dataObject struct {
	Metadata kubeapi.Metadata  `json:"metadata"`
	Data     map[string]string `json:"data"`
}

var witnessPaths = []string{"/api/v1/namespaces/default/secrets", "/api/v1/namespaces/default/configmaps"}

// witnessValue is base64, as a Secret needs, of "only the right key reads this".
const witnessValue = "b25seSB0aGUgcmlnaHQga2V5IHJlYWRzIHRoaXM="

func writeWitness(t testing.TB, m *machine) witness {
	t.Helper()
	w := witness{name: "witness-" + strings.ToLower(rand.Text()), clusterID: m.state().Cluster.ID, etcdID: m.etcdList(t).Header.ClusterID}
	client := m.api(t)
	for _, path := range witnessPaths {
		_, err := kubeapi.Send(t.Context(), client, http.MethodPost, path,
			dataObject{Metadata: kubeapi.Metadata{Name: w.name}, Data: map[string]string{"value": witnessValue}})
		must(t, err)
	}
	return w
}

// wantCluster checks that the control planes are etcd's voters and its only members, that they are
// the witness's cluster, and that each of them can read it.
func (w witness) wantCluster(t testing.TB, controlPlanes ...*machine) {
	t.Helper()
	var names []string
	for _, m := range controlPlanes {
		names = append(names, m.name)
	}
	slices.Sort(names)
	for _, m := range controlPlanes {
		w.wantNodes(t, m, m)
		list := m.etcdList(t)
		var voters []string
		for _, member := range list.Members {
			if !member.IsLearner {
				voters = append(voters, member.Name)
			}
		}
		slices.Sort(voters)
		if list.Header.ClusterID != w.etcdID || len(list.Members) != len(names) || !slices.Equal(voters, names) {
			t.Errorf("%s sees %+v; want etcd %s with the voters %v", m.name, list, w.etcdID, names)
		}
		client := m.api(t)
		for _, path := range witnessPaths {
			if object := get[dataObject](t, client, path+"/"+w.name); object.Data["value"] != witnessValue {
				t.Errorf("%s reads %+v in %s", m.name, object, path)
			}
		}
	}
}

// wantNodes checks that machines belong to the witness's cluster, and have Nodes that are Ready.
func (w witness) wantNodes(t testing.TB, controlPlane *machine, machines ...*machine) {
	t.Helper()
	client := controlPlane.api(t)
	for _, m := range machines {
		if member := m.state().Cluster; member == nil || member.ID != w.clusterID {
			t.Errorf("%s records the cluster %+v, not %s", m.name, member, w.clusterID)
		}
		if node := get[kubeapi.Node](t, client, kubeapi.NodesPath+"/"+m.name); !node.Ready() {
			t.Errorf("the Node is not Ready: %+v", node)
		}
	}
}

// get waits out an election of etcd's, but not an object that is missing.
func get[T any](t testing.TB, client kubeapi.Client, path string) (object T) {
	t.Helper()
	eventually(t, func() (err error) {
		if object, err = kubeapi.Get[T](t.Context(), client, path); errors.Is(err, kubeapi.ErrNotFound) {
			t.Fatal(err)
		}
		return err
	})
	return object
}

// status runs `imgctl status --json`.
func (o operator) status(t testing.TB, args ...string) (report operate.Report) {
	t.Helper()
	must(t, json.Unmarshal([]byte(o.imgctl(t, append([]string{"status", "--json"}, args...)...)), &report))
	return report
}

// wantReady waits with imgctl, and checks that the witness's cluster has just these nodes.
func (w witness) wantReady(t testing.TB, machines ...*machine) operate.Report {
	t.Helper()
	report := machines[0].site.status(t, "--wait", "--timeout", patience.String())
	if !report.Ready || report.ClusterID != w.clusterID || len(report.Nodes) != len(machines) {
		t.Fatalf("want %d ready nodes of %s, got %+v", len(machines), w.clusterID, report)
	}
	for _, m := range machines {
		if !slices.ContainsFunc(report.Nodes, func(row operate.Row) bool {
			return row.Name == m.name && row.Ready && row.Status.MachineID == m.state().MachineID && row.Status.ClusterID == w.clusterID
		}) {
			t.Errorf("%s is not ready in %+v", m.name, report)
		}
	}
	return report
}

func wantNoMember(t testing.TB, machines ...*machine) {
	t.Helper()
	for _, m := range machines {
		if member := m.state().Cluster; member != nil {
			t.Errorf("%s records the cluster %+v", m.name, member)
		}
	}
}
