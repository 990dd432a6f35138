//go:build e2e

package kubeapi

import "slices"

// NodesPath lists the Nodes.
const NodesPath = "/api/v1/nodes"

// LeasesPath lists the kubelets' Leases.
const LeasesPath = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"

// Metadata is an object's metadata.
type Metadata struct {
	Name         string            `json:"name,omitempty"`
	GenerateName string            `json:"generateName,omitempty"`
	UID          string            `json:"uid,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	Owners       []Owner           `json:"ownerReferences,omitempty"`
}

// Owner is an object that takes another with it when it is deleted.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

// Node is a Node.
type Node struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		Taints []Taint `json:"taints,omitempty"`
	} `json:"spec,omitzero"`
	Status struct {
		Addresses  []Address         `json:"addresses"`
		Capacity   map[string]string `json:"capacity"`
		Conditions []Condition       `json:"conditions"`
		NodeInfo   struct {
			BootID         string `json:"bootID"`
			KubeletVersion string `json:"kubeletVersion"`
		} `json:"nodeInfo"`
	} `json:"status,omitzero"`
}

// Taint is a Node's taint.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

// Address is a Node's address.
type Address struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

// Condition is a Node's condition.
type Condition struct {
	Type      string `json:"type"`
	Status    string `json:"status"`
	Heartbeat string `json:"lastHeartbeatTime,omitempty"`
}

// Ready reports whether the Node says so.
func (n Node) Ready() bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c Condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// Lease is a kubelet's Lease.
type Lease struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		Holder    string `json:"holderIdentity"`
		Seconds   int    `json:"leaseDurationSeconds"`
		RenewTime string `json:"renewTime"`
	} `json:"spec"`
}
