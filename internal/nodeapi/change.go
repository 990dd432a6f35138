package nodeapi

import (
	"context"
	"net/http"
	"time"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// The operator's calls that change the machine that gets them.
const (
	// SettingsPath answers GET with the node's nodeconfig.Settings.
	SettingsPath = "/v1/settings"
	// ChangePath answers the POST of a ChangeOrder with an Outcome, once the order is on disk. Status tells how it ends.
	ChangePath = "/v1/change"
	// CertificatesPath answers GET with a list of Expiry.
	CertificatesPath = "/v1/certificates"
)

// MaxSettings bounds a request that holds settings.
const MaxSettings = 16 << 20

// ChangeKind is what a ChangeOrder asks for.
type ChangeKind string

// The kinds of change. The first five are undone unless the node is healthy within the order's Limit.
const (
	// ChangeSettings takes the order's Settings.
	ChangeSettings ChangeKind = "settings"
	// ChangeControlPlane runs the API server, controller manager and scheduler of the slot with the order's RootHash.
	ChangeControlPlane ChangeKind = "control-plane"
	// ChangeBoot boots the idle slot, which must have the order's RootHash. etcd stays as it is.
	ChangeBoot ChangeKind = "boot"
	// ChangeRollback is ChangeBoot for the image that ran before. It leaves none to go back to.
	ChangeRollback ChangeKind = "rollback"
	// ChangeEtcd runs the etcd of the running slot.
	ChangeEtcd ChangeKind = "etcd"
	// ChangeCertificates renews a control plane's certificates.
	ChangeCertificates ChangeKind = "certificates"
	// ChangeAddons has a control plane bring the cluster's add-ons into line with its own settings and image.
	ChangeAddons ChangeKind = "addons"
	// ChangeKubeProxyRules removes the rules that a kube-proxy has left.
	ChangeKubeProxyRules ChangeKind = "kube-proxy-rules"
	// ChangeForget has a control plane set its etcd's data and its keys aside. It then founds nothing,
	// and joins only the cluster that the order's Restore brings back.
	ChangeForget ChangeKind = "forget"
	// ChangeRestore is ChangeForget, after which the node starts the cluster from the backup that it was sent.
	ChangeRestore ChangeKind = "restore"
)

// ChangeOrder changes one machine, which takes one at a time.
type ChangeOrder struct {
	// MachineID keeps the order from reaching another machine that has taken the address.
	MachineID string `json:"machineID"`
	// ID is new for each order. Sending the same order again does no harm.
	ID   string     `json:"id"`
	Kind ChangeKind `json:"kind"`
	// Limit is how long the node has, by its own clock, to be healthy again.
	Limit    time.Duration        `json:"limit"`
	Settings *nodeconfig.Settings `json:"settings,omitempty"`
	RootHash string               `json:"rootHash,omitempty"`
	// Restore is the same for all control planes of one restore, and new for each restore.
	Restore string `json:"restore,omitempty"`
	// Oldest is the oldest generation that a restore leaves in force.
	Oldest int  `json:"oldest,omitempty"`
	DryRun bool `json:"dryRun,omitempty"`
}

// Change is an order that a node has taken.
type Change struct {
	ID   string     `json:"id"`
	Kind ChangeKind `json:"kind"`
	// Failure says why it was given up.
	Failure string `json:"failure,omitempty"`
}

// Slots is what a machine's two slots hold.
type Slots struct {
	// Size is that of each, in bytes.
	Size    int64 `json:"size"`
	Running Slot  `json:"running"`
	// Idle is zero unless that slot holds a verified image. It counts only while the node is Ready.
	Idle Slot `json:"idle,omitzero"`
	// CanRollBack means that Idle is the image that ran before this one.
	CanRollBack bool `json:"canRollBack,omitempty"`
	// ControlPlane is the root hash of the image whose API server runs. It is empty on a worker, as are the next two.
	ControlPlane string `json:"controlPlane,omitempty"`
	// Etcd is the version that runs. EtcdHeld means that its image is not the running slot's.
	Etcd     string `json:"etcd,omitempty"`
	EtcdHeld bool   `json:"etcdHeld,omitempty"`
}

// Slot names an image.
type Slot struct {
	RootHash   string `json:"rootHash"`
	Profile    string `json:"profile"`
	Kubernetes string `json:"kubernetes"`
	Etcd       string `json:"etcd"`
}

// SlotOf describes an image.
func SlotOf(rootHash string, image imagemeta.Image) Slot {
	return Slot{RootHash: rootHash, Profile: image.Profile, Kubernetes: image.Versions["kubernetes"], Etcd: image.Versions["etcd"]}
}

// RenewBefore is how long before their end a control plane renews its certificates.
const RenewBefore = 90 * 24 * time.Hour

// Expiry is the end of one certificate.
type Expiry struct {
	// Name is its file's path.
	Name     string    `json:"name"`
	NotAfter time.Time `json:"notAfter"`
	// Left is the time until then, by the node's clock.
	Left time.Duration `json:"left"`
	// RenewedBy is firstbootd or kubelet, or empty for a CA, which nothing renews.
	RenewedBy string `json:"renewedBy,omitempty"`
}

// Settings returns the node's own, with their secrets. Their text is not made printable.
func (c *Client) Settings(ctx context.Context) (nodeconfig.Settings, error) {
	return fetchRaw[nodeconfig.Settings](ctx, c, request{method: http.MethodGet, path: SettingsPath, timeout: CallTimeout, anyNode: true, limit: MaxSettings})
}

// Change gives the machine an order.
func (c *Client) Change(ctx context.Context, order ChangeOrder) (Outcome, error) {
	return fetch[Outcome](ctx, c, request{method: http.MethodPost, path: ChangePath, timeout: CallTimeout, anyNode: true, body: plain(order)})
}

// Certificates lists the node's Kubernetes certificates.
func (c *Client) Certificates(ctx context.Context) ([]Expiry, error) {
	return fetch[[]Expiry](ctx, c, request{method: http.MethodGet, path: CertificatesPath, timeout: CallTimeout, anyNode: true})
}
