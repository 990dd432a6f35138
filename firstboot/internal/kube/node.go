package kube

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// The collections of Nodes, and of the Leases that their kubelets renew under the same names.
const (
	NodesPath  = "/api/v1/nodes"
	LeasesPath = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
)

// CoreDNSPath is that of the Deployment that kubeadm makes.
const CoreDNSPath = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"

// ControlPlaneLabel marks the Node of a control plane.
const ControlPlaneLabel = "node-role.kubernetes.io/control-plane"

// DefaultLeaseTerm is how long a kubelet's Lease lasts unless it says otherwise.
const DefaultLeaseTerm = 40 * time.Second

// What a Node's Ready condition can say.
const (
	Ready    = "Ready"
	NotReady = "NotReady"
	// Unknown means that the node controller has stopped hearing from the kubelet.
	Unknown = "Unknown"
)

// Node is a Node.
type Node struct {
	Metadata Metadata `json:"metadata"`
	Spec     nodeSpec `json:"spec,omitzero"`
	Status   struct {
		Addresses  []struct{ Address string }               `json:"addresses"`
		Conditions []struct{ Type, Status, Message string } `json:"conditions"`
		NodeInfo   struct {
			BootID string `json:"bootID"`
		} `json:"nodeInfo"`
	} `json:"status"`
}

// NotReady says why the node is not ready in the given boot, or returns "". After a reboot, the
// Node still shows what the kubelet said before it.
func (n Node) NotReady(bootID string) string {
	if n.Status.NodeInfo.BootID == bootID {
		for _, condition := range n.Status.Conditions {
			if condition.Type != "Ready" {
				continue
			}
			if condition.Status == "True" {
				return ""
			}
			return cmp.Or(condition.Message, "the kubelet gives no reason")
		}
	}
	return "the kubelet has not reported since this boot"
}

// Shows reports whether the node lists all of addrs.
func (n Node) Shows(addrs []netip.Addr) bool {
	for _, addr := range addrs {
		if !slices.Contains(n.Status.Addresses, struct{ Address string }{addr.String()}) {
			return false
		}
	}
	return true
}

// Readiness returns Ready, NotReady or Unknown.
func (n Node) Readiness() string {
	for _, condition := range n.Status.Conditions {
		switch {
		case condition.Type == "Ready" && condition.Status == "True":
			return Ready
		case condition.Type == "Ready" && condition.Status == "False":
			return NotReady
		}
	}
	return Unknown
}

// Lease is a kubelet's heartbeat.
type Lease struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		// RenewTime is by the kubelet's clock.
		RenewTime time.Time `json:"renewTime"`
		Seconds   int       `json:"leaseDurationSeconds"`
	} `json:"spec"`
}

// Term returns how long a renewal lasts.
func (l Lease) Term() time.Duration {
	return cmp.Or(time.Duration(l.Spec.Seconds)*time.Second, DefaultLeaseTerm)
}
