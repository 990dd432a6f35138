package steps

import (
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Status says what the node is and how far it has come.
func (n *Node) Status() nodeapi.Status {
	status, known := n.Progress.Status(), n.Store.Get()
	status.Cluster, status.Role = n.Config.Cluster, string(n.Config.Role)
	status.MachineID, status.Name, status.Addresses = known.MachineID, known.Name, known.Addresses
	status.Image = nodeapi.Image{Profile: n.Image.Profile, Arch: n.Image.Arch, Versions: n.Image.Versions}
	status.Revision = known.Revision
	if known.Cluster != nil {
		status.ClusterID = known.Cluster.ID
	}
	return status
}

// CA returns the Kubernetes CA, once it is final and its certificates grant something.
func (n *Node) CA() (kube.CA, error) {
	if !n.Store.Get().IsDone(configured) {
		return kube.CA{}, &nodeapi.Error{
			Code:    nodeapi.CodeNotReady,
			Message: "Kubernetes is not set up yet: the node is at " + n.Progress.Status().Step.String() + "; try again later",
		}
	}
	return kube.LoadCA(n.Root)
}
