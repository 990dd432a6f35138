package nodeapi

import (
	"net/netip"
	"time"
)

// The operator's calls that concern the whole cluster. Only control planes serve them.
const (
	// NodesPath answers GET with Nodes. It works while Kubernetes is down.
	NodesPath = "/v1/nodes"
	// BootstrapPath answers the POST of a BootstrapOrder with an Outcome.
	BootstrapPath = "/v1/bootstrap"
	// RemovalPath answers the POST of a RemovalOrder with an Outcome.
	RemovalPath = "/v1/nodes/removal"
	// PeersPath answers the POST of a PeersOrder with an Outcome.
	PeersPath = "/v1/cluster/peers"
	// CredentialsPath answers the POST of a CredentialsOrder with an Outcome.
	CredentialsPath = "/v1/cluster/credentials"
)

// Nodes is what a control plane knows of its cluster.
type Nodes struct {
	Record Record `json:"record"`
	// Stale means that Kubernetes could not be asked, so the list is the last one seen.
	Stale bool   `json:"stale,omitempty"`
	Nodes []Node `json:"nodes"`
}

// Node is a machine that holds a name in the cluster.
type Node struct {
	Name      string       `json:"name"`
	Role      string       `json:"role"`
	Pool      string       `json:"pool,omitempty"`
	MachineID string       `json:"machineID"`
	Addresses []netip.Addr `json:"addresses"`
	// Kubernetes is Ready, NotReady or Unknown as its Node says, or empty if there is none to read.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Status is the machine's own answer. Without one, Unreachable says why.
	Status      *Status `json:"status,omitempty"`
	Unreachable string  `json:"unreachable,omitempty"`
}

// Record holds what all of a cluster's nodes must agree on. Each keeps a copy on its disk.
type Record struct {
	// Serial grows with each change, so that a late copy never replaces a newer one.
	Serial int64 `json:"serial"`
	// Peers and Discovery say which machines may be control planes.
	Peers     []string  `json:"peers,omitempty"`
	Discovery Discovery `json:"discovery,omitzero"`
	// Generation is that of the newest role credentials, and Oldest the oldest that is not revoked.
	Generation int `json:"generation"`
	Oldest     int `json:"oldest"`
	// ControlPlanes holds the first address of each one that has joined.
	ControlPlanes []netip.Addr `json:"controlPlanes"`
	// Image is zero until the whole cluster has been upgraded.
	Image ClusterImage `json:"image,omitzero"`
}

// Discovery names the control planes by one DNS name, once it has Count addresses.
type Discovery struct {
	DNS   string `json:"dns"`
	Count int    `json:"count"`
}

// Outcome lists what an order did or, in a dry run, would do.
type Outcome struct {
	Actions  []string `json:"actions"`
	Warnings []string `json:"warnings,omitempty"`
}

// BootstrapOrder makes the node that gets it stand for founder, once.
type BootstrapOrder struct {
	// Without lists peer entries that were never members, and stay off until founding ends.
	Without []string `json:"without,omitempty"`
	DryRun  bool     `json:"dryRun,omitempty"`
}

// NoMachine stands for the holder of a name that is free.
const NoMachine = "none"

// RemovalOrder takes a node out of the cluster and frees its name. It does not touch the machine.
type RemovalOrder struct {
	Name string `json:"name"`
	// MachineID is the name's holder as the operator saw it, or NoMachine. Empty means whichever holds it.
	MachineID string `json:"machineID,omitempty"`
	// Replace says that another machine takes its place. It is refused while the old one is healthy.
	Replace bool `json:"replace,omitempty"`
	// Drain is how long its pods get to leave, if it is Ready. Zero evicts none.
	Drain  time.Duration `json:"drain,omitempty"`
	DryRun bool          `json:"dryRun,omitempty"`
}

// PeersOrder changes which machines may be control planes.
type PeersOrder struct {
	Peers     []string  `json:"peers,omitempty"`
	Discovery Discovery `json:"discovery,omitzero"`
	DryRun    bool      `json:"dryRun,omitempty"`
}

// CredentialsOrder hands the cluster a generation of role credentials, ends older ones, or both.
type CredentialsOrder struct {
	ControlPlane *KeyPair `json:"controlPlane,omitempty"`
	Worker       *KeyPair `json:"worker,omitempty"`
	// Oldest, unless it is zero, revokes every generation before it.
	Oldest int  `json:"oldest,omitempty"`
	DryRun bool `json:"dryRun,omitempty"`
}

// KeyPair is a role credential, as PEM.
type KeyPair struct {
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}
