package server

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

type trial struct {
	// callers holds the initials of the roles that may make the call.
	callers  string
	atWorker bool
	// call reports whether the answer is the one that the node's part gave.
	call func(context.Context, *nodeapi.Client) (bool, error)
}

func did(action string) func(nodeapi.Outcome, error) (bool, error) {
	return func(outcome nodeapi.Outcome, err error) (bool, error) {
		return strings.Join(outcome.Actions, "") == action, err
	}
}

func zeros(size int) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(make([]byte, size))
		return err
	}
}

func holds(want string) func(io.Reader) error {
	return func(r io.Reader) error {
		got, err := io.ReadAll(r)
		if err == nil && string(got) != want {
			err = fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	}
}

var trials = map[string]trial{
	nodeapi.StatusPath: {"oc", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		status, err := c.Status(ctx)
		return status.Name == "n1", err
	}},
	nodeapi.RefreshPath: {"o", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		status, err := c.Refresh(ctx)
		return status.Name == "n1", err
	}},
	nodeapi.LogsPath: {"o", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return true, c.Logs(ctx, nodeapi.LogsRequest{}, io.Discard)
	}},
	nodeapi.SupportPath: {"o", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return true, c.SupportBundle(ctx, io.Discard)
	}},
	nodeapi.PowerPath: {"o", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("power m")(c.Power(ctx, nodeapi.PowerOrder{MachineID: "m"}))
	}},
	nodeapi.AdminCertificatePath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		kubeconfig, err := c.Kubeconfig(ctx, "")
		return len(kubeconfig) > 0, err
	}},
	nodeapi.NodesPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		nodes, err := c.Nodes(ctx)
		return nodes.Stale, err
	}},
	nodeapi.BootstrapPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("bootstrap [p]")(c.Bootstrap(ctx, nodeapi.BootstrapOrder{Without: []string{"p"}}))
	}},
	nodeapi.RemovalPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("remove w1")(c.Remove(ctx, nodeapi.RemovalOrder{Name: "w1"}))
	}},
	nodeapi.PeersPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("peers [p]")(c.SetPeers(ctx, nodeapi.PeersOrder{Peers: []string{"p"}}))
	}},
	nodeapi.CredentialsPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("operator revokes 2")(c.SetCredentials(ctx, nodeapi.CredentialsOrder{Oldest: 2}))
	}},
	nodeapi.PeerPath: {"c", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		answer, id, err := c.Ask(ctx, nodeapi.Question{})
		return answer.ClusterID == "c1" && id != "", err
	}},
	nodeapi.EtcdPath: {"c", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		seat, err := c.Etcd(ctx, nodeapi.EtcdRequest{Running: true})
		return seat.Voter, err
	}},
	nodeapi.JoinPath: {"cw", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		admission, err := c.Join(ctx, nodeapi.JoinRequest{Name: "w1"})
		return strings.HasPrefix(admission.Kubelet, "w1 ") && strings.HasSuffix(admission.Kubelet, callersKey.ID()+" 127.0.0.1\n"), err
	}},
	nodeapi.SyncPath: {"cw", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		sync, err := c.Sync(ctx, nodeapi.SyncRequest{})
		return sync.Record.Serial == 7, err
	}},
	nodeapi.SettingsPath: {"o", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		settings, err := c.Settings(ctx)
		return settings.Kind != "", err
	}},
	nodeapi.CertificatesPath: {"o", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		all, err := c.Certificates(ctx)
		return len(all) == 1, err
	}},
	nodeapi.ChangePath: {"o", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("change 1")(c.Change(ctx, nodeapi.ChangeOrder{ID: "1"}))
	}},
	nodeapi.InventoryPath: {"o", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return true, c.Inventory(ctx, holds("inventory"))
	}},
	nodeapi.StagePath: {"o", true, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("stage 3")(c.Stage(ctx, zeros(3)))
	}},
	nodeapi.RestorePath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("restore 3")(c.SendBackup(ctx, zeros(3)))
	}},
	nodeapi.BackupPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return true, c.Backup(ctx, nodeapi.BackupRequest{Saved: "s"}, holds("backup s"))
	}},
	nodeapi.MembersPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		members, err := c.EtcdMembers(ctx)
		return len(members) == 1, err
	}},
	nodeapi.SnapshotPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("snapshot")(c.SaveSnapshot(ctx))
	}},
	nodeapi.TurnPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("turn h")(c.Turn(ctx, nodeapi.TurnOrder{Holder: "h"}))
	}},
	nodeapi.DrainPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("drain w1")(c.Drain(ctx, nodeapi.DrainOrder{Name: "w1"}))
	}},
	nodeapi.MarkPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("mark w1")(c.Mark(ctx, nodeapi.MarkOrder{Name: "w1"}))
	}},
	nodeapi.PublishPath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("publish r")(c.Publish(ctx, nodeapi.PublishOrder{Current: map[string]string{"k": "r"}}))
	}},
	nodeapi.ImagePath: {"o", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return did("image h")(c.SetImage(ctx, nodeapi.ClusterImage{Slot: nodeapi.Slot{RootHash: "h"}}))
	}},
	nodeapi.CatchUpPath: {"cw", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		news, err := c.CatchUp(ctx, nodeapi.CatchUpRequest{Key: "k"})
		return news.Founder == "k 127.0.0.1", err
	}},
	nodeapi.RunningImagePath: {"cw", false, func(ctx context.Context, c *nodeapi.Client) (bool, error) {
		return true, c.RunningImage(ctx, zeros(3), holds("image for 3"))
	}},
}

var roles = []pki.Role{pki.Operator, pki.ControlPlane, pki.Worker}

func TestEveryCredentialAgainstEveryCall(t *testing.T) {
	if routes := (Server{}).routes(); len(routes) != len(trials) {
		t.Fatalf("%d routes, and %d are tried", len(routes), len(trials))
	}
	for _, own := range []pki.Role{pki.ControlPlane, pki.Worker} {
		n := newNode(t, own).start(t)
		n.oldest.Store(2)
		for path, trial := range trials {
			for _, role := range roles {
				for generation := 1; generation <= 3; generation++ {
					served, want := own == pki.ControlPlane || trial.atWorker, nodeapi.Code("")
					switch {
					case !served:
					case !strings.Contains(trial.callers, string(role[:1])):
						want = nodeapi.CodeForbidden
					case generation == 1 && path != nodeapi.SyncPath:
						want = nodeapi.CodeRevoked
					}
					allowed := served && want == ""
					right, err := trial.call(t.Context(), n.client(role, generation))
					reached := n.calls.Swap(0) > 0
					if reached != allowed || nodeapi.CodeOf(err) != want || allowed && (!right || err != nil) || !allowed && !errors.Is(err, nodeapi.ErrCredentialRefused) {
						t.Errorf("%s of generation %d, %s at a %s: reached %v, right %v, %v", role, generation, path, own, reached, right, err)
					}
				}
			}
		}
	}
}

func TestControlPlaneThatMissedARevocationLearnsOfItBeforeItObeys(t *testing.T) {
	for _, path := range []string{
		nodeapi.AdminCertificatePath, nodeapi.RemovalPath, nodeapi.PeersPath, nodeapi.CredentialsPath, nodeapi.SettingsPath, nodeapi.ChangePath,
		nodeapi.StagePath, nodeapi.RestorePath, nodeapi.BackupPath, nodeapi.DrainPath, nodeapi.MarkPath, nodeapi.PublishPath, nodeapi.ImagePath,
	} {
		n := newNode(t, pki.ControlPlane)
		n.refresh = func() error {
			n.oldest.Store(2)
			return nil
		}
		if _, err := trials[path].call(t.Context(), n.start(t).client(pki.Operator, 1)); nodeapi.CodeOf(err) != nodeapi.CodeRevoked {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestKubeconfigNeedsNoNews(t *testing.T) {
	n := newNode(t, pki.ControlPlane)
	n.refresh = func() error { return errors.New("no quorum") }
	if _, err := n.start(t).client(pki.Operator, 2).Kubeconfig(t.Context(), ""); err != nil {
		t.Error(err)
	}
}

func TestWorkerServesNothingOfTheCluster(t *testing.T) {
	n := newNode(t, pki.Worker).start(t)
	for _, route := range n.server.routes() {
		if trials[route.path].atWorker {
			continue
		}
		if answer := exchange(n.dial(route.callers[0]), route.method, route.path, "{}"); !strings.Contains(answer, "ask a control plane") || n.calls.Load() > 0 {
			t.Errorf("%s: got %s", route.path, answer)
		}
	}
}

func TestAnotherClustersCredentialGetsNothing(t *testing.T) {
	n := newNode(t, pki.ControlPlane).start(t)
	other := must(pki.NewCA("lab"))
	for _, role := range roles {
		// The client would refuse the server first.
		config := must(other.Issue(role, 2)).ClientTLS()
		config.VerifyConnection = nil
		for _, route := range n.server.routes() {
			if answer := exchange(must(tls.Dial("tcp", n.addr, config)), route.method, route.path, "{}"); answer != "" || n.calls.Load() > 0 {
				t.Errorf("%s, %s: got %s", role, route.path, answer)
			}
		}
	}
}

func TestSignedRequestIsGoodOnlyOnce(t *testing.T) {
	n := newNode(t, pki.ControlPlane).start(t)
	sign := func(conn *tls.Conn, path string) string {
		purpose := must(nodeapi.RequestPurpose(path, new(conn.ConnectionState())))
		return string(must(json.Marshal(must(nodeapi.Sign(callersKey, purpose, nodeapi.JoinRequest{Name: "w1"})))))
	}
	conn := n.dial(pki.Worker)
	body := sign(conn, nodeapi.JoinPath)
	twice := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: node\r\nContent-Length: %d\r\n\r\n%s", nodeapi.JoinPath, len(body), body)
	must(io.WriteString(conn, twice+twice))
	_, _ = io.ReadAll(conn)
	_ = conn.Close()

	conn = n.dial(pki.Worker)
	for name, answer := range map[string]string{
		"another connection": exchange(n.dial(pki.Worker), "POST", nodeapi.JoinPath, body),
		"another path":       exchange(conn, "POST", nodeapi.JoinPath, sign(conn, nodeapi.SyncPath)),
		"no signature":       exchange(n.dial(pki.Worker), "POST", nodeapi.JoinPath, `{"name":"w1"}`),
	} {
		if !strings.Contains(answer, "signature is not valid") {
			t.Errorf("%s: got %s", name, answer)
		}
	}
	if calls := n.calls.Load(); calls != 1 {
		t.Errorf("%d calls got through", calls)
	}
}

func TestCredentialChangesWhileServing(t *testing.T) {
	n := newNode(t, pki.Worker).start(t)
	client := n.client(pki.Operator, 3, nodeapi.NotBefore(3))
	if _, err := client.Status(t.Context()); !errors.Is(err, nodeapi.ErrCredentialRefused) {
		t.Errorf("before: %v", err)
	}
	n.credential.Store(new(must(lab.Issue(pki.Worker, 3))))
	if _, err := client.Status(t.Context()); err != nil {
		t.Errorf("after: %v", err)
	}
}
