package steps

import (
	"context"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Status says what the node is and how far it has come.
func (n *Node) Status(ctx context.Context) nodeapi.Status {
	status, known := n.Progress.Status(), n.Store.Get()
	status.Cluster, status.Role, status.Pool = n.Config.Cluster, string(n.Config.Role), n.Config.Pool
	status.MachineID, status.Name, status.Addresses = known.MachineID, known.Name, known.Addresses
	status.Image = nodeapi.Image{Profile: n.Image.Profile, Arch: n.Image.Arch, Versions: n.Image.Versions, Trusts: n.Image.Trusts}
	status.Revision, status.Removed = known.Revision, known.Removed
	status.Rebooting = n.rebooting.Load()
	status.Ready = status.Ready && !known.Removed && !status.Rebooting && known.Change == nil && known.Rendered == n.rendering()
	if status.LastChange, status.Slots = known.LastChange, n.slotStatus(); known.Change != nil {
		status.Changing = &known.Change.Change
	}
	status.Generation, status.Oldest = n.Member.Credential().Identity().Generation, n.Member.Oldest()
	if known.Cluster == nil {
		return status
	}
	status.ClusterID = known.Cluster.ID
	if !n.isWorker() {
		status.Etcd = &nodeapi.EtcdStatus{State: nodeapi.EtcdDown}
		if c := n.clients.Load(); c != nil {
			*status.Etcd = c.etcd.Status(ctx)
		}
	}
	return status
}

// summary is the console's line for a node that has passed its steps.
func summary(s nodeapi.Status) string {
	line := s.Role + " of " + s.Cluster + " at " + list(s.Addresses) +
		", image " + s.Image.Profile + " with Kubernetes " + s.Image.Versions["kubernetes"] + ", revision " + s.Revision
	if s.Etcd != nil {
		line += ", etcd: " + string(s.Etcd.State)
	}
	return line
}
