package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"sync/atomic"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	lab        = must(pki.NewCA("lab"))
	callersKey = must(pki.NewMachineKey())
)

// node is a server with all its parts, each of which only tells what it was asked.
type node struct {
	server     Server
	addr       string
	root       host.Root
	credential atomic.Pointer[pki.Credential]
	oldest     atomic.Int64
	calls      atomic.Int64
	// act runs in every call that reaches a part and can fail, and stream in those that send a stream.
	act    func(context.Context) error
	stream func(context.Context, io.Writer) error
	// refresh, if it is set, stands for the fetching of news.
	refresh func() error
}

func newNode(t testing.TB, role pki.Role) *node {
	n := &node{root: host.Root(t.TempDir()), act: func(context.Context) error { return nil }}
	n.stream = func(context.Context, io.Writer) error { return nil }
	n.credential.Store(new(must(lab.Issue(role, 2))))
	kubernetes := must(pki.NewCA("kubernetes"))
	if err := errors.Join(n.root.WriteFile(kube.PKIDir+"/ca.crt", kubernetes.CertPEM(), 0o600), n.root.WriteFile(kube.PKIDir+"/ca.key", kubernetes.KeyPEM(), 0o600)); err != nil {
		t.Fatal(err)
	}
	n.server = Server{
		Log: log.New(io.Discard, "", 0), Machine: must(pki.NewMachineKey()), Node: n, Inspector: n,
		Credential: func() pki.Credential { return *n.credential.Load() },
		Oldest:     func() int { return int(n.oldest.Load()) },
		Control:    n,
	}
	n.server.Config.Cluster = "lab"
	return n
}

func (n *node) start(t testing.TB) *node {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	n.addr = listener.Addr().String()
	done := make(chan error, 1)
	go func() { done <- n.server.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return n
}

func (n *node) client(role pki.Role, generation int, options ...nodeapi.Option) *nodeapi.Client {
	return nodeapi.NewClient(n.addr, must(lab.Issue(role, generation)), append(options, nodeapi.AsMachine(callersKey))...)
}

// exchange sends a request that the client would not, and returns all that comes back.
func exchange(conn *tls.Conn, method, path, body string) string {
	defer func() { _ = conn.Close() }()
	_, _ = fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: node\r\nContent-Length: %d\r\n\r\n%s", method, path, len(body), body)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func (n *node) dial(role pki.Role) *tls.Conn {
	return must(tls.Dial("tcp", n.addr, must(lab.Issue(role, 2)).ClientTLS()))
}

func (n *node) called(ctx context.Context) error {
	n.calls.Add(1)
	return n.act(ctx)
}

func (n *node) did(ctx context.Context, action string) (nodeapi.Outcome, error) {
	return nodeapi.Outcome{Actions: []string{action}}, n.called(ctx)
}

func (n *node) Status(context.Context) nodeapi.Status {
	n.calls.Add(1)
	return nodeapi.Status{Name: "n1"}
}

func (n *node) Answer(context.Context, nodeapi.Question) nodeapi.Answer {
	n.calls.Add(1)
	return nodeapi.Answer{ClusterID: "c1"}
}

func (n *node) CA() (kube.CA, error) {
	n.calls.Add(1)
	return kube.LoadCA(n.root)
}

func (n *node) Refresh(context.Context) error {
	n.calls.Add(1)
	if n.refresh == nil {
		return nil
	}
	return n.refresh()
}

func (n *node) Bootstrap(ctx context.Context, order nodeapi.BootstrapOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, fmt.Sprint("bootstrap ", order.Without))
}

func (n *node) Power(ctx context.Context, order nodeapi.PowerOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, "power "+order.MachineID)
}

func (n *node) Remove(ctx context.Context, order nodeapi.RemovalOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, "remove "+order.Name)
}

func (n *node) SetPeers(ctx context.Context, order nodeapi.PeersOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, fmt.Sprint("peers ", order.Peers))
}

func (n *node) SetCredentials(ctx context.Context, caller nodeapi.Caller, order nodeapi.CredentialsOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, fmt.Sprint(caller.Role, " revokes ", order.Oldest))
}

func (n *node) Join(ctx context.Context, caller nodeapi.Caller, request nodeapi.JoinRequest) (nodeapi.Admission, error) {
	return nodeapi.Admission{Kubelet: fmt.Sprintln(request.Name, caller.Role, caller.MachineID, caller.Source)}, n.called(ctx)
}

func (n *node) Etcd(ctx context.Context, _ nodeapi.Caller, request nodeapi.EtcdRequest) (nodeapi.EtcdSeat, error) {
	return nodeapi.EtcdSeat{Voter: request.Running}, n.called(ctx)
}

func (n *node) Sync(ctx context.Context, _ nodeapi.Caller, _ nodeapi.SyncRequest) (nodeapi.Sync, error) {
	return nodeapi.Sync{Record: nodeapi.Record{Serial: 7}}, n.called(ctx)
}

func (n *node) Nodes(ctx context.Context) (nodeapi.Nodes, error) {
	return nodeapi.Nodes{Stale: true}, n.called(ctx)
}

func (n *node) Logs(ctx context.Context, _ nodeapi.LogsRequest, w io.Writer) error {
	return n.SupportBundle(ctx, w)
}

func (n *node) SupportBundle(ctx context.Context, w io.Writer) error {
	n.calls.Add(1)
	return n.stream(ctx, w)
}

func (n *node) Change(ctx context.Context, order nodeapi.ChangeOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, "change "+order.ID)
}

func (n *node) Turn(ctx context.Context, order nodeapi.TurnOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, "turn "+order.Holder)
}

func (n *node) Drain(ctx context.Context, order nodeapi.DrainOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, "drain "+order.Name)
}

func (n *node) Mark(ctx context.Context, order nodeapi.MarkOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, "mark "+order.Name)
}

func (n *node) Publish(ctx context.Context, order nodeapi.PublishOrder) (nodeapi.Outcome, error) {
	return n.did(ctx, "publish "+order.Current["k"])
}

func (n *node) SetImage(ctx context.Context, image nodeapi.ClusterImage) (nodeapi.Outcome, error) {
	return n.did(ctx, "image "+image.RootHash)
}

func (n *node) SaveSnapshot(ctx context.Context) (nodeapi.Outcome, error) {
	return n.did(ctx, "snapshot")
}

func (n *node) Settings() nodeconfig.Settings {
	n.calls.Add(1)
	return nodeconfig.Settings{Kind: nodeconfig.SettingsKind}
}

func (n *node) Certificates() []nodeapi.Expiry {
	n.calls.Add(1)
	return []nodeapi.Expiry{{Name: "ca.crt"}}
}

func (n *node) Members(ctx context.Context) ([]nodeapi.EtcdMember, error) {
	return []nodeapi.EtcdMember{{Name: "cp1"}}, n.called(ctx)
}

func (n *node) CatchUp(ctx context.Context, caller nodeapi.Caller, request nodeapi.CatchUpRequest) (nodeapi.CatchUp, error) {
	return nodeapi.CatchUp{Founder: fmt.Sprint(request.Key, " ", caller.Source)}, n.called(ctx)
}

func (n *node) Stage(ctx context.Context, delta io.Reader) (nodeapi.Outcome, error) {
	return n.took(ctx, "stage", delta)
}

func (n *node) ReceiveBackup(ctx context.Context, archive io.Reader) (nodeapi.Outcome, error) {
	return n.took(ctx, "restore", archive)
}

// took tells an upload's length. It reads none that act refuses.
func (n *node) took(ctx context.Context, what string, upload io.Reader) (nodeapi.Outcome, error) {
	if err := n.called(ctx); err != nil {
		return nodeapi.Outcome{}, err
	}
	size, err := io.Copy(io.Discard, upload)
	return nodeapi.Outcome{Actions: []string{fmt.Sprint(what, " ", size)}}, err
}

func (n *node) Inventory(ctx context.Context, w io.Writer) error { return n.sent(ctx, w, "inventory") }

func (n *node) Backup(ctx context.Context, request nodeapi.BackupRequest, w io.Writer) error {
	return n.sent(ctx, w, "backup "+request.Saved)
}

func (n *node) SendImage(ctx context.Context, inventory io.Reader, w io.Writer) error {
	size, err := io.Copy(io.Discard, inventory)
	if err != nil {
		return err
	}
	return n.sent(ctx, w, fmt.Sprint("image for ", size))
}

func (n *node) sent(ctx context.Context, w io.Writer, text string) error {
	if err := n.called(ctx); err != nil {
		return err
	}
	if _, err := io.WriteString(w, text); err != nil {
		return err
	}
	return n.stream(ctx, w)
}
