package nodeapi

import (
	"net/netip"
	"time"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// The calls that machines make of each other. A body that is called signed travels in a Signed.
const (
	// PeerPath answers the POST of a Question with a signed Answer. Only control planes may ask.
	PeerPath = "/v1/peer"
	// JoinPath answers the POST of a signed JoinRequest with an Admission.
	JoinPath = "/v1/join"
	// EtcdPath answers the POST of a signed EtcdRequest with an EtcdSeat.
	EtcdPath = "/v1/join/etcd"
	// CatchUpPath answers the POST of a CatchUpRequest with a CatchUp.
	CatchUpPath = "/v1/join/settings"
	// SyncPath answers the POST of a signed SyncRequest with a Sync.
	SyncPath = "/v1/sync"
)

// Question asks a machine who and what it is.
type Question struct {
	// Nonce is new each time, so that no earlier answer passes for this one's.
	Nonce string `json:"nonce"`
}

// Answer is a machine's vote.
type Answer struct {
	Nonce string `json:"nonce"`
	Role  string `json:"role"`
	// ClusterID is empty if the machine has never been a member.
	ClusterID string `json:"clusterID,omitempty"`
	// Busy means that it stands for founder, or has asked to join.
	Busy bool `json:"busy,omitempty"`
	// Peers is its peer list, sorted. It is empty while discovery has not settled.
	Peers       []string `json:"peers,omitempty"`
	HasEtcdData bool     `json:"hasEtcdData,omitempty"`
}

// CatchUpRequest asks, before a join, what has changed since a machine's config and image were made.
type CatchUpRequest struct {
	// Key is the config's SettingsKey.
	Key string `json:"key"`
}

// CatchUp is what a machine should have when it joins.
type CatchUp struct {
	Founder string `json:"founder"`
	// Settings is missing unless `imgctl apply` has stored some for that key and the caller's role.
	Settings *nodeconfig.Settings `json:"settings,omitempty"`
	// Image is the cluster's, if this control plane runs it. ImageDate is that image's.
	Image     ClusterImage `json:"image,omitzero"`
	ImageDate time.Time    `json:"imageDate,omitzero"`
}

// JoinRequest asks for a name in the cluster. The role is that of the caller's credential.
// The same machine may repeat it.
type JoinRequest struct {
	Name      string       `json:"name"`
	Addresses []netip.Addr `json:"addresses"`
	// ClusterID is set by a machine that is a member already, and may join no other cluster.
	ClusterID string    `json:"clusterID,omitempty"`
	Time      time.Time `json:"time"`
	// Kubernetes is the version of the machine's kubelet, such as v1.36.3.
	Kubernetes string `json:"kubernetes"`
	// Fixed holds the settings that cannot differ within a cluster, by their field in the cluster file.
	Fixed map[string]string `json:"fixed"`
	Pool  string            `json:"pool,omitempty"`
	// Labels and Annotations are what the kubelet cannot put on its own Node.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// RemoveAfter, unless it is zero, has a worker removed once it has been gone for so long.
	RemoveAfter time.Duration `json:"removeAfter,omitempty"`
	// CSR is PEM, and holds the key of a worker's kubelet.
	CSR string `json:"csr,omitempty"`
}

// Admission is what a machine needs to become a node.
type Admission struct {
	ClusterID string `json:"clusterID"`
	// Founder is the machine that founded the cluster.
	Founder string `json:"founder"`
	Record  Record `json:"record"`
	// CA is the Kubernetes CA's certificate, and Kubelet a worker's client certificate. Both are PEM.
	CA      string `json:"ca"`
	Kubelet string `json:"kubelet,omitempty"`
	// Keys goes to control planes only. It holds the files that they share, by path.
	Keys map[string][]byte `json:"keys,omitempty"`
}

// EtcdRequest asks for the next step towards a vote in etcd. A control plane repeats it until it has one.
type EtcdRequest struct {
	Name      string `json:"name"`
	ClusterID string `json:"clusterID"`
	// Running says that its etcd has started and its data is on disk. Only then is it promoted.
	Running bool `json:"running,omitempty"`
}

// EtcdSeat is a control plane's place in etcd.
type EtcdSeat struct {
	// Members holds the peer URL of each member by name, the caller included.
	Members map[string]string `json:"members"`
	Voter   bool              `json:"voter"`
}

// SyncRequest asks for the cluster's news. A member may make it with a revoked credential.
type SyncRequest struct {
	Name      string `json:"name"`
	ClusterID string `json:"clusterID"`
}

// Sync is the cluster's news.
type Sync struct {
	Record Record `json:"record"`
	// Credential replaces the caller's, if that is not of the newest generation.
	Credential *KeyPair `json:"credential,omitempty"`
}
