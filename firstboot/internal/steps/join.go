package steps

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/member"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// syncEvery is how often, on average, a member asks for the cluster's news.
const syncEvery = 30 * time.Second

func (n *Node) joinRequest() nodeapi.JoinRequest {
	known := n.Store.Get()
	annotations := map[string]string{nodeapi.RevisionAnnotation: known.Revision}
	if known.Revision == "" {
		annotations[nodeapi.RevisionAnnotation] = manifests.Revision(manifests.Node{Config: n.Config, Secrets: n.Secrets})
	}
	if probe, ok := n.Image.Containers["probe"]; ok {
		annotations[nodeapi.ProbeImageAnnotation] = probe.Reference()
	}
	return nodeapi.JoinRequest{
		Name: known.Name, Addresses: known.Addresses, ClusterID: world{n}.ClusterID(), Time: time.Now(),
		Kubernetes: n.Image.Versions["kubernetes"], Fixed: n.Config.Fixed(),
		Pool: n.Config.Pool, Labels: manifests.NodeLabels(n.Config), Annotations: annotations, RemoveAfter: n.Config.RemoveAfter,
	}
}

// recordAdmission is the one write that makes the machine a member, with whatever else must hold by then.
func (n *Node) recordAdmission(admission nodeapi.Admission, also func(*state.State)) error {
	if id := (world{n}).ClusterID(); admission.ClusterID == "" || id != "" && id != admission.ClusterID {
		return fmt.Errorf("this machine belongs to the cluster with the ID %q, and was admitted to %q; to move it there, run `imgctl node reset`", id, admission.ClusterID)
	}
	return n.Store.Update(func(s *state.State) {
		s.Cluster = &state.Cluster{Name: n.Config.Cluster, ID: admission.ClusterID, Founder: admission.Founder}
		if admission.Record.Serial >= s.Record.Serial {
			s.Record = admission.Record
		}
		s.Awaits = ""
		also(s)
	})
}

// patiently turns an error that time will cure into something to wait for.
func patiently(what string, err error) (waitingFor string, _ error) {
	switch {
	case member.Passing(err):
		return what + ": " + err.Error(), nil
	case nodeapi.CodeOf(err) == nodeapi.CodeRemoved:
		return "", sequence.Stuck(err)
	}
	return "", err
}

// Refresh fetches the cluster's news: its control planes, its revocations, and this machine's standing.
func (n *Node) Refresh(ctx context.Context) error {
	known := n.Store.Get()
	if known.Cluster == nil || known.Removed {
		return nil
	}
	news, err := n.fetchNews(ctx, nodeapi.SyncRequest{Name: known.Name, ClusterID: known.Cluster.ID})
	switch {
	case err == nil:
		return n.Member.Adopt(news)
	case nodeapi.CodeOf(err) == nodeapi.CodeRemoved:
		return n.Store.Update(func(s *state.State) { s.Removed = true })
	case nodeapi.CodeOf(err) == nodeapi.CodeUnknownMachine:
		n.forgotten.Store(true)
	}
	return err
}

func (n *Node) fetchNews(ctx context.Context, request nodeapi.SyncRequest) (nodeapi.Sync, error) {
	var ownErr error
	if !n.isWorker() {
		self := nodeapi.Caller{Identity: n.Member.Credential().Identity(), MachineID: n.Member.Key.ID()}
		news, err := n.Control.Sync(ctx, self, request)
		if code := nodeapi.CodeOf(err); err == nil || code == nodeapi.CodeRemoved || code == nodeapi.CodeUnknownMachine {
			return news, err
		}
		ownErr = err
	}
	news, err := member.Call(ctx, n.Member, func(p member.Peer) (nodeapi.Sync, error) { return p.Sync(ctx, request) })
	if ownErr != nil && errors.Is(err, member.ErrNoPeers) {
		err = ownErr
	}
	return news, err
}

// refreshWhenDue keeps quiet about a failure: the node works on with what it last heard.
func (n *Node) refreshWhenDue(ctx context.Context) {
	// A founder has nobody to ask until its cluster stands.
	known := n.Store.Get()
	if known.Cluster != nil && (!n.isFounder() || known.Record.Serial > 0) && time.Now().After(n.nextSync) {
		if n.Refresh(ctx) == nil {
			n.report(ctx)
		}
		n.nextSync = time.Now().Add(syncEvery/2 + rand.N(syncEvery))
	}
}
