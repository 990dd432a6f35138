// Package nodeapi is the node API: JSON over mutual TLS, served by firstbootd. It holds the types
// and the client. The API only grows, and readers ignore fields that they do not know, so that
// releases one apart work together.
package nodeapi

import (
	"fmt"
	"net/netip"
)

// Port is where every node serves the API.
const Port = 7443

// The calls.
const (
	// StatusPath answers GET with a Status.
	StatusPath = "/v1/status"
	// AdminCertificatePath answers the POST of a CertificateRequest with a Certificate.
	AdminCertificatePath = "/v1/kubernetes/admin-certificate"
)

// Annotations that firstbootd keeps on its Node.
const (
	// ProbeImageAnnotation names the baked image that has a shell and network tools.
	ProbeImageAnnotation = "imgctl/probe-image"
	// MachineAnnotation holds Status.MachineID.
	MachineAnnotation = "imgctl/machine-id"
	// RevisionAnnotation holds Status.Revision.
	RevisionAnnotation = "imgctl/revision"
)

// Status says how far a node has come since it booted.
type Status struct {
	Cluster string `json:"cluster"`
	// ClusterID is empty until the machine is a member.
	ClusterID string `json:"clusterID,omitempty"`
	MachineID string `json:"machineID,omitempty"`
	Role      string `json:"role"`
	Name      string `json:"name,omitempty"`
	// Addresses holds one address for each of the cluster's families, the primary one first.
	Addresses []netip.Addr `json:"addresses,omitempty"`
	Image     Image        `json:"image"`
	// Revision is the hash of the Kubernetes settings that the node has written.
	Revision string `json:"revision,omitempty"`
	Pool     string `json:"pool,omitempty"`
	// Generation is that of the node's credential, and Oldest the oldest that it accepts.
	Generation int `json:"generation,omitempty"`
	Oldest     int `json:"oldest,omitempty"`
	// Etcd is set on a control plane that is a member.
	Etcd *EtcdStatus `json:"etcd,omitempty"`
	// Removed means that the cluster has dropped this machine on an order.
	Removed bool `json:"removed,omitempty"`
	// Rebooting means that it is going down on an order, so its vote in etcd is as good as gone.
	Rebooting bool `json:"rebooting,omitempty"`
	// Changing is the order that is under way, and LastChange the last one that has ended.
	Changing   *Change `json:"changing,omitempty"`
	LastChange *Change `json:"lastChange,omitempty"`
	// Slots is missing on a machine that did not boot from an image's disk.
	Slots *Slots `json:"slots,omitempty"`

	Step    Step   `json:"step"`
	Waiting string `json:"waiting,omitempty"`
	// FirstError is usually the cause and LastError a consequence. Both go when their step passes.
	FirstError string `json:"firstError,omitempty"`
	LastError  string `json:"lastError,omitempty"`
	// Stuck means that retrying cannot help: LastError says what the operator must do.
	Stuck bool `json:"stuck,omitempty"`
	// Ready means that every step has passed in this boot, and that no change is under way.
	Ready bool `json:"ready"`
}

// EtcdStatus is what a control plane's own etcd says of itself.
type EtcdStatus struct {
	State EtcdState `json:"state"`
	// MemberID is hexadecimal, as etcdctl prints it.
	MemberID string `json:"memberID,omitempty"`
}

// EtcdState is the part that an etcd member plays.
type EtcdState string

// The states of an etcd member.
const (
	EtcdLeader  EtcdState = "leader"
	EtcdVoter   EtcdState = "voter"
	EtcdLearner EtcdState = "learner"
	// EtcdNoQuorum is that of a member that runs but sees no leader.
	EtcdNoQuorum EtcdState = "no-quorum"
	EtcdDown     EtcdState = "down"
)

// Image names the image that a node runs.
type Image struct {
	Profile  string            `json:"profile"`
	Arch     string            `json:"arch"`
	Versions map[string]string `json:"versions,omitempty"`
	// Trusts holds, in DER, the certificates that may sign its updates. Without any it takes unsigned ones.
	Trusts [][]byte `json:"trusts,omitempty"`
}

// Step is a place in the list of steps. Numbers differ between releases; names do not.
type Step struct {
	Number int    `json:"number"`
	Total  int    `json:"total"`
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

// String gives the step as the console shows it, such as "[7/9] kubeadm: certs".
func (s Step) String() string {
	text := fmt.Sprintf("[%d/%d] %s", s.Number, s.Total, s.Name)
	if s.Detail != "" {
		text += ": " + s.Detail
	}
	return text
}

// CertificateRequest asks for a Kubernetes client certificate, so that no private key travels.
type CertificateRequest struct {
	// CSR is PEM. Only its key is used: the node decides the subject.
	CSR string `json:"csr"`
}

// Certificate is a Kubernetes client certificate with what is needed to use it.
type Certificate struct {
	Cluster string `json:"cluster"`
	// Certificate and CA are PEM.
	Certificate string `json:"certificate"`
	CA          string `json:"ca"`
	// Endpoint is the host:port that tools outside the cluster dial; empty if none is set.
	Endpoint string `json:"endpoint,omitempty"`
	// Port is that of the API server on the node that answered.
	Port int `json:"port"`
}

// Code classes an Error for programs.
type Code string

// The classes of error.
const (
	CodeInvalid   Code = "invalid"
	CodeForbidden Code = "forbidden"
	CodeNotFound  Code = "not-found"
	// CodeNotReady means that the same call can succeed later.
	CodeNotReady Code = "not-ready"
	CodeInternal Code = "internal"
	// CodeBusy means that the caller should try again after a pause.
	CodeBusy Code = "busy"
	// CodeRevoked means that the generation of the caller's credential has ended.
	CodeRevoked Code = "revoked"
	// CodeClock means that the caller's clock and the node's are too far apart.
	CodeClock Code = "clock"
	// CodeConflict means that the cluster cannot grant this as it stands: the message has the cure.
	CodeConflict Code = "conflict"
	// CodeUnknownMachine means that the cluster has no record of the caller, which may join again.
	CodeUnknownMachine Code = "unknown-machine"
	// CodeRemoved means that the caller was removed on an order, and may not.
	CodeRemoved Code = "removed"
)

// Error is the body of every answer that is not 200.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }
