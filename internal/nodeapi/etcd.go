package nodeapi

import (
	"context"
	"io"
	"net/http"
)

// The operator's calls that concern etcd. Only control planes serve them.
const (
	// MembersPath answers GET with a list of EtcdMember.
	MembersPath = "/v1/etcd/members"
	// SnapshotPath answers POST with an Outcome, once the control plane has saved a snapshot on its disk.
	SnapshotPath = "/v1/etcd/snapshot"
	// BackupPath answers the POST of a BackupRequest with an archive of package backup, not encrypted.
	BackupPath = "/v1/etcd/backup"
	// RestorePath answers the POST of such an archive with an Outcome. The node checks it, and keeps it for ChangeRestore.
	RestorePath = "/v1/etcd/restore"
)

// EtcdMember is a member of etcd.
type EtcdMember struct {
	// ID is hexadecimal, as etcdctl prints it.
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	PeerURLs []string `json:"peerURLs"`
	// State and Version are the member's own word.
	State   EtcdState `json:"state"`
	Version string    `json:"version,omitempty"`
	// Size is that of its database, in bytes.
	Size int64 `json:"size,omitempty"`
}

// LatestSnapshot stands for the name of the newest that is saved.
const LatestSnapshot = "latest"

// BackupRequest picks a snapshot.
type BackupRequest struct {
	// Saved names one on the control plane's disk, which needs no etcd. Empty means a new one.
	// The refusal of a name that is not there lists those that are.
	Saved string `json:"saved,omitempty"`
}

// EtcdMembers lists etcd's members, with or without a quorum.
func (c *Client) EtcdMembers(ctx context.Context) ([]EtcdMember, error) {
	return fetch[[]EtcdMember](ctx, c, request{method: http.MethodGet, path: MembersPath, timeout: CallTimeout})
}

// SaveSnapshot has a control plane save a snapshot before an upgrade.
func (c *Client) SaveSnapshot(ctx context.Context) (Outcome, error) {
	return fetch[Outcome](ctx, c, request{method: http.MethodPost, path: SnapshotPath, timeout: LongTimeout})
}

// Backup hands an archive with a snapshot and the cluster's keys to read.
func (c *Client) Backup(ctx context.Context, which BackupRequest, read func(io.Reader) error) error {
	return c.download(ctx, request{method: http.MethodPost, path: BackupPath, body: plain(which)}, read)
}

// SendBackup sends the archive that write gives. write may be called again if the node is busy.
func (c *Client) SendBackup(ctx context.Context, write func(io.Writer) error) (Outcome, error) {
	return fetch[Outcome](ctx, c, request{method: http.MethodPost, path: RestorePath, upload: write})
}
