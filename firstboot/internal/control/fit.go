package control

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	maxClockGap = 5 * time.Minute
	// maxKubeletLag is in minor versions, from Kubernetes' version skew policy.
	maxKubeletLag = 3
)

// checkFit refuses a machine that does not belong in this cluster as it is set up.
func (c session) checkFit(caller nodeapi.Caller, request nodeapi.JoinRequest) error {
	if err := checkMachine(caller); err != nil {
		return err
	}
	if request.ClusterID != "" {
		if err := c.checkCluster(request.ClusterID); err != nil {
			return err
		}
	}
	if now := time.Now(); now.Sub(request.Time).Abs() > maxClockGap {
		return nodeapi.Errorf(nodeapi.CodeClock, "this machine's clock says %s and the control plane's says %s, which is over %d minutes apart; set the wrong one, or give both a server in time.servers",
			request.Time.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339), maxClockGap/time.Minute)
	}
	if err := checkRequest(request); err != nil {
		return err
	}
	fixed := c.node.Config.Fixed()
	// A member may have been off while that changed.
	if request.ClusterID != "" {
		delete(fixed, nodeconfig.KubeProxyMode)
	}
	return checkFixed(fixed, request.Fixed)
}

func checkMachine(caller nodeapi.Caller) error {
	if caller.MachineID == "" || caller.Role != pki.ControlPlane && caller.Role != pki.Worker {
		return nodeapi.Errorf(nodeapi.CodeForbidden, "only a machine may make this call, with its own key and the credential of a control plane or a worker")
	}
	return nil
}

func (c session) checkCluster(id string) error {
	if id != c.cluster.ID {
		return nodeapi.Errorf(nodeapi.CodeConflict, "this machine is a member of the cluster with the ID %q, and the control plane's has the ID %q; "+
			"if its own is gone for good, write the image to its disk again", id, c.cluster.ID)
	}
	return nil
}

// checkGeneration closes the gap before this node has stored a revocation that the Record holds.
func checkGeneration(caller nodeapi.Caller, record nodeapi.Record) error {
	if caller.Generation < record.Oldest {
		return nodeapi.Errorf(nodeapi.CodeRevoked, "generation %d is revoked, and the oldest in force is %d; use a credential from the secrets folder in which `imgctl secrets rotate` last ran",
			caller.Generation, record.Oldest)
	}
	return nil
}

func (c session) checkNotRemoved(ctx context.Context, machineID string) error {
	barred, err := c.ledger.IsBarred(ctx, machineID)
	if barred && err == nil {
		return nodeapi.Errorf(nodeapi.CodeRemoved, "this machine was removed from the cluster on an order; to have it join as a new one, use `imgctl node reset`, or write the image to its disk again")
	}
	return err
}

// checkFixed skips a setting that only one side names: the other's release does not know it, or
// another setting already differs.
func checkFixed(ours, theirs map[string]string) error {
	if len(theirs) == 0 {
		return nodeapi.Errorf(nodeapi.CodeInvalid, "the request lacks the settings that cannot differ within a cluster")
	}
	var differences []string
	for _, field := range slices.Sorted(maps.Keys(ours)) {
		if value, named := theirs[field]; named && value != ours[field] {
			differences = append(differences, fmt.Sprintf("%s is %q here and %q in the cluster", field, value, ours[field]))
		}
	}
	if len(differences) > 0 {
		return nodeapi.Errorf(nodeapi.CodeConflict, "%s; that cannot change after founding, so put it back in the cluster file, and boot this machine anew with a config from `imgctl ignition`",
			strings.Join(differences, ", and "))
	}
	return nil
}

// checkVersion goes by minor versions, as the skew policy does.
func (c session) checkVersion(a applicant) error {
	var servers []int
	if own, ok := minorOf(c.node.Image.Versions["kubernetes"]); ok {
		servers = append(servers, own)
	}
	for _, claim := range a.controlPlanes {
		if minor, ok := minorOf(claim.Kubernetes); ok {
			servers = append(servers, minor)
		}
	}
	if len(servers) == 0 {
		return nodeapi.Errorf(nodeapi.CodeInternal, "the control plane's image does not say which Kubernetes it holds; build it again")
	}
	lowest, highest := slices.Min(servers), slices.Max(servers)
	if a.Role == pki.Worker {
		lowest, highest = highest-maxKubeletLag, lowest
	}
	if minor, _ := minorOf(a.request.Kubernetes); minor >= lowest && minor <= highest {
		return nil
	}
	wanted := fmt.Sprintf("1.%d", highest)
	if lowest != highest {
		wanted = fmt.Sprintf("1.%d to %s", lowest, wanted)
	}
	return nodeapi.Errorf(nodeapi.CodeConflict, "this machine has Kubernetes %s, and the cluster can take a %s only with %s; boot it from an image that has that",
		a.request.Kubernetes, a.Role, wanted)
}
