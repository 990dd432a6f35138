// Package server serves the node API.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	maxHeader  = 4 << 10
	maxRequest = 64 << 10
	// readTimeout holds for the handshake, and again for the request.
	readTimeout  = 30 * time.Second
	writeTimeout = time.Minute
)

// Node is what any machine can do by itself.
type Node interface {
	Status(ctx context.Context) nodeapi.Status
	Answer(ctx context.Context, question nodeapi.Question) nodeapi.Answer
	// CA returns the Kubernetes CA, or a *nodeapi.Error while its certificates would be of no use.
	CA() (kube.CA, error)
	Bootstrap(ctx context.Context, order nodeapi.BootstrapOrder) (nodeapi.Outcome, error)
	Refresh(ctx context.Context) error
	Power(ctx context.Context, order nodeapi.PowerOrder) (nodeapi.Outcome, error)
	Settings() nodeconfig.Settings
	Certificates() []nodeapi.Expiry
	Change(ctx context.Context, order nodeapi.ChangeOrder) (nodeapi.Outcome, error)
	Inventory(ctx context.Context, w io.Writer) error
	Stage(ctx context.Context, delta io.Reader) (nodeapi.Outcome, error)
	SendImage(ctx context.Context, inventory io.Reader, w io.Writer) error
	ReceiveBackup(ctx context.Context, archive io.Reader) (nodeapi.Outcome, error)
}

// Control is what a control plane that is a member does for the cluster.
type Control interface {
	Join(ctx context.Context, caller nodeapi.Caller, request nodeapi.JoinRequest) (nodeapi.Admission, error)
	Etcd(ctx context.Context, caller nodeapi.Caller, request nodeapi.EtcdRequest) (nodeapi.EtcdSeat, error)
	// Sync is the one call that a revoked credential reaches. It must check that the machine holds a name.
	Sync(ctx context.Context, caller nodeapi.Caller, request nodeapi.SyncRequest) (nodeapi.Sync, error)
	Nodes(ctx context.Context) (nodeapi.Nodes, error)
	Remove(ctx context.Context, order nodeapi.RemovalOrder) (nodeapi.Outcome, error)
	SetPeers(ctx context.Context, order nodeapi.PeersOrder) (nodeapi.Outcome, error)
	SetCredentials(ctx context.Context, caller nodeapi.Caller, order nodeapi.CredentialsOrder) (nodeapi.Outcome, error)
	CatchUp(ctx context.Context, caller nodeapi.Caller, request nodeapi.CatchUpRequest) (nodeapi.CatchUp, error)
	Turn(ctx context.Context, order nodeapi.TurnOrder) (nodeapi.Outcome, error)
	Drain(ctx context.Context, order nodeapi.DrainOrder) (nodeapi.Outcome, error)
	Mark(ctx context.Context, order nodeapi.MarkOrder) (nodeapi.Outcome, error)
	Publish(ctx context.Context, order nodeapi.PublishOrder) (nodeapi.Outcome, error)
	SetImage(ctx context.Context, image nodeapi.ClusterImage) (nodeapi.Outcome, error)
	Members(ctx context.Context) ([]nodeapi.EtcdMember, error)
	SaveSnapshot(ctx context.Context) (nodeapi.Outcome, error)
	Backup(ctx context.Context, request nodeapi.BackupRequest, w io.Writer) error
}

// Inspector reads the machine's logs and settings, without their secrets.
type Inspector interface {
	Logs(ctx context.Context, request nodeapi.LogsRequest, w io.Writer) error
	SupportBundle(ctx context.Context, w io.Writer) error
}

// Server answers for one node. A *nodeapi.Error from any of its parts reaches the caller with its Code.
type Server struct {
	Config nodeconfig.Config
	Log    *log.Logger
	// Credential is asked for each connection, and Oldest, the oldest generation that is not revoked, for each call.
	Credential func() pki.Credential
	Oldest     func() int
	Machine    pki.MachineKey
	Node       Node
	// Control is nil on a worker, whose gate refuses every call that needs it.
	Control   Control
	Inspector Inspector
}

// Serve serves until ctx ends.
func (s Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:        s.handler(),
		MaxHeaderBytes: maxHeader,
		ReadTimeout:    readTimeout,
		ErrorLog:       log.New(newThrottledLog(s.Log), "", 0),
		ConnContext:    withVisitor,
	}
	// With one call on a connection, a signed request cannot be repeated even there.
	server.SetKeepAlivesEnabled(false)
	config := &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return s.Credential().ServerTLS(), nil
	}}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(tls.NewListener(&lobby{Listener: listener}, config)); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the node API: %w", err)
	}
	return nil
}
