package server

import (
	"context"
	"net/http"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

// route is a call, with who may make it of whom.
type route struct {
	method, path     string
	callers, servers []pki.Role
	// timeout is zero if the request itself decides.
	timeout time.Duration
	serve   func(context.Context, *call) error
}

func (s Server) routes() []route {
	var (
		operator      = []pki.Role{pki.Operator}
		controlPlanes = []pki.Role{pki.ControlPlane}
		nodes         = []pki.Role{pki.ControlPlane, pki.Worker}
		overseers     = []pki.Role{pki.Operator, pki.ControlPlane}
	)
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		{get, nodeapi.StatusPath, overseers, nodes, nodeapi.QuickTimeout, s.status},
		{post, nodeapi.LogsPath, operator, nodes, 0, withBody(s.logs)},
		{get, nodeapi.SupportPath, operator, nodes, nodeapi.LongTimeout, s.supportBundle},
		{post, nodeapi.RefreshPath, operator, nodes, nodeapi.CallTimeout, s.refresh},
		{post, nodeapi.PowerPath, operator, nodes, nodeapi.CallTimeout, withBody(s.power)},

		{post, nodeapi.AdminCertificatePath, operator, controlPlanes, nodeapi.CallTimeout, s.informed(withBody(s.adminCertificate))},
		{get, nodeapi.NodesPath, operator, controlPlanes, nodeapi.CallTimeout, ask(s, Control.Nodes)},
		{post, nodeapi.BootstrapPath, operator, controlPlanes, nodeapi.LongTimeout, withBody(s.bootstrap)},
		{post, nodeapi.RemovalPath, operator, controlPlanes, 0, s.informed(withBody(s.remove))},
		{post, nodeapi.PeersPath, operator, controlPlanes, nodeapi.CallTimeout, s.informed(withBody(s.setPeers))},
		{post, nodeapi.CredentialsPath, operator, controlPlanes, nodeapi.CallTimeout, s.informed(withBody(s.setCredentials))},

		{get, nodeapi.SettingsPath, operator, nodes, nodeapi.CallTimeout, s.informed(s.settings)},
		{get, nodeapi.CertificatesPath, operator, nodes, nodeapi.CallTimeout, s.certificates},
		{post, nodeapi.ChangePath, operator, nodes, nodeapi.CallTimeout, s.informed(withBody(s.change))},
		{post, nodeapi.InventoryPath, operator, nodes, 0, s.inventory},
		{post, nodeapi.StagePath, operator, nodes, 0, s.informed(s.receive(Node.Stage))},
		{post, nodeapi.RestorePath, operator, controlPlanes, 0, s.informed(s.receive(Node.ReceiveBackup))},
		{post, nodeapi.BackupPath, operator, controlPlanes, 0, s.informed(withBody(s.backup))},
		{get, nodeapi.MembersPath, operator, controlPlanes, nodeapi.CallTimeout, ask(s, Control.Members)},
		{post, nodeapi.SnapshotPath, operator, controlPlanes, nodeapi.LongTimeout, ask(s, Control.SaveSnapshot)},
		{post, nodeapi.TurnPath, operator, controlPlanes, nodeapi.CallTimeout, quietOrder(s, Control.Turn)},
		{post, nodeapi.DrainPath, operator, controlPlanes, 0, s.informed(quietOrder(s, Control.Drain))},
		{post, nodeapi.MarkPath, operator, controlPlanes, nodeapi.CallTimeout, s.informed(quietOrder(s, Control.Mark))},
		{post, nodeapi.PublishPath, operator, controlPlanes, nodeapi.CallTimeout, s.informed(quietOrder(s, Control.Publish))},
		{post, nodeapi.ImagePath, operator, controlPlanes, nodeapi.CallTimeout, s.informed(quietOrder(s, Control.SetImage))},

		{post, nodeapi.CatchUpPath, nodes, controlPlanes, nodeapi.CallTimeout, withBody(s.catchUp)},
		{post, nodeapi.RunningImagePath, nodes, controlPlanes, nodeapi.ImageTimeout, s.sendImage},
		{post, nodeapi.PeerPath, controlPlanes, nodes, nodeapi.QuickTimeout, withBody(s.answer)},
		{post, nodeapi.EtcdPath, controlPlanes, controlPlanes, nodeapi.CallTimeout, forMachine(s, Control.Etcd)},
		{post, nodeapi.JoinPath, nodes, controlPlanes, nodeapi.CallTimeout, forMachine(s, Control.Join)},
		{post, nodeapi.SyncPath, nodes, controlPlanes, nodeapi.CallTimeout, forMachine(s, Control.Sync)},
	}
}
