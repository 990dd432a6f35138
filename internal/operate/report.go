package operate

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Report is what `imgctl status --json` prints. Fields are only ever added.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Cluster    string `json:"cluster"`
	// ClusterID is empty before founding, and if the control planes disagree.
	ClusterID string `json:"clusterID,omitempty"`
	// Ready means that every node is, and that there is no fault or warning.
	Ready bool `json:"ready"`
	// Fault is set if the control planes belong to different clusters.
	Fault    string          `json:"fault,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	Record   *nodeapi.Record `json:"record,omitempty"`
	Nodes    []Row           `json:"nodes"`
}

// Row is a machine that the cluster knows, that answered, or that the cluster file expects.
type Row struct {
	Name    string `json:"name,omitempty"`
	Role    string `json:"role,omitempty"`
	Address string `json:"address,omitempty"`
	// Joined means that the cluster binds the name to this machine.
	Joined bool `json:"joined"`
	Ready  bool `json:"ready"`
	// Kubernetes is Ready, NotReady or Unknown as its Node says, or empty if there is none to read.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Problem says why there is no Status, or what is wrong with it.
	Problem string `json:"problem,omitempty"`
	// Status is the machine's own word.
	Status *nodeapi.Status `json:"status,omitempty"`

	addresses []netip.Addr
	stray     bool
}

func (r Row) label() string { return cmp.Or(r.Name, r.Address) }

func (c *Cluster) report(s *survey) Report {
	r := Report{APIVersion: "imgctl/v1", Kind: "ClusterStatus", Cluster: c.name(), Nodes: s.rows()}
	if err := s.split(); err != nil {
		r.Fault = err.Error()
	} else if len(s.members) > 0 {
		r.ClusterID = s.members[0].status.ClusterID
	}
	switch {
	case s.listErr == nil && s.list.Stale:
		r.Warnings = append(r.Warnings, "Kubernetes cannot be reached, so the list of nodes is the last one seen")
	case s.listErr != nil && len(s.members) > 0:
		r.Warnings = append(r.Warnings, "the cluster's list of nodes is missing: "+s.listErr.Error())
	}
	if s.listErr == nil {
		r.Record = &s.list.Record
	}
	controlPlanes := 0
	for i := range r.Nodes {
		r.Nodes[i].judge(r.ClusterID, len(s.members) > 0)
		if r.Nodes[i].Role == string(nodeconfig.ControlPlane) {
			controlPlanes++
		}
	}
	if discovery := c.controlPlane.Discovery; controlPlanes > 0 && controlPlanes < discovery.Count {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%d of the %d control planes of %s are known", controlPlanes, discovery.Count, discovery.DNS))
	}
	r.Ready = r.Fault == "" && len(r.Warnings) == 0 && len(r.Nodes) > 0 && !slices.ContainsFunc(r.Nodes, func(row Row) bool { return !row.Ready })
	return r
}

func (r *Row) judge(clusterID string, kubernetesCounts bool) {
	status := r.Status
	switch {
	case status == nil:
	case status.Removed:
		r.Problem = "was removed from the cluster; `imgctl node reset " + r.Address + "` makes it a new machine"
	case clusterID != "" && status.ClusterID != "" && status.ClusterID != clusterID:
		r.stray = true
		r.Problem = fmt.Sprintf("says that it belongs to a DIFFERENT CLUSTER, %s and not %s; if that one is gone, run `imgctl node reset %s`",
			status.ClusterID, clusterID, r.Address)
	default:
		r.Ready = status.Ready && (r.Kubernetes == "Ready" || !kubernetesCounts) && (status.Etcd == nil || votes(status.Etcd))
	}
}
