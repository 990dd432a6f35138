package steps

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/control"
	"github.com/imgctl/imgctl/firstboot/internal/election"
	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/firstboot/internal/initrd"
	"github.com/imgctl/imgctl/firstboot/internal/peerlist"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// peersLimit turns a long wait for other machines into the step's error.
const peersLimit = 10 * time.Minute

// elect decides which cluster a control plane belongs to, and records that before anything acts on it.
func (n *Node) elect(ctx context.Context) error {
	if n.Store.Get().Cluster == nil {
		if err := n.strayData(); err != nil {
			return sequence.Stuck(err)
		}
		if n.Root.Exists(initrd.WasResetPath) {
			n.Progress.Note("this machine was reset, so it joins a cluster but founds none without `imgctl bootstrap`")
		}
		err := n.Progress.AwaitPeers(ctx, peersLimit, func() (string, error) {
			if err := n.tend(ctx); err != nil {
				return "", err
			}
			waitingFor, err := n.elector().Round(ctx)
			if err != nil {
				return patiently("the cluster to admit this node", err)
			}
			return waitingFor, nil
		})
		if err != nil {
			return err
		}
	}
	if n.isFounder() {
		n.Progress.Detail("founder of " + n.Config.Cluster)
	} else {
		n.Progress.Detail("member of " + n.Config.Cluster)
	}
	return nil
}

// strayData is an error if the machine seems new, but has been a member.
func (n *Node) strayData() error {
	if n.Store.Get().Cluster != nil || !n.Root.Exists(etcdData) {
		return nil
	}
	return fmt.Errorf("%s holds a cluster that %s does not record; restore that file, or give the data up with `imgctl node reset`", etcdData, state.Path)
}

func (n *Node) elector() *election.Elector {
	n.makeElector.Do(func() {
		// The config of a machine that was reset may be older than the cluster's peer list.
		manual := n.Config.ControlPlane.ManualBootstrap || n.Root.Exists(initrd.WasResetPath) || n.Store.Get().Awaits != ""
		n.ownElector = election.New(world{n}, n.Member.Key.ID(), election.Settings{Manual: manual, Endpoint: n.Member.EndpointHost()})
	})
	return n.ownElector
}

// Answer tells a control plane who and what this machine is.
func (n *Node) Answer(ctx context.Context, q nodeapi.Question) nodeapi.Answer {
	if n.isWorker() {
		return nodeapi.Answer{Nonce: q.Nonce, Role: string(n.Config.Role), ClusterID: world{n}.ClusterID()}
	}
	answer := n.elector().Answer(ctx, q)
	answer.Role, answer.HasEtcdData = string(n.Config.Role), n.hasEtcdData()
	answer.Busy = answer.Busy || n.strayData() != nil
	return answer
}

// Bootstrap makes this control plane stand for founder, once.
func (n *Node) Bootstrap(ctx context.Context, order nodeapi.BootstrapOrder) (nodeapi.Outcome, error) {
	if n.isWorker() {
		return nodeapi.Outcome{}, nodeapi.ErrWorker
	}
	if err := n.strayData(); err != nil {
		return nodeapi.Outcome{}, nodeapi.Errorf(nodeapi.CodeConflict, "%v", err)
	}
	if step := n.Progress.Status().Step; n.Store.Get().Cluster == nil && step.Name != "cluster" {
		return nodeapi.Outcome{}, nodeapi.Errorf(nodeapi.CodeNotReady, "the node is still at %s; try again later", step)
	}
	return n.elector().Bootstrap(ctx, order)
}

// Resolve looks up a peer. It keeps to the cluster's first IP family if the name has that, so that
// a machine with two addresses counts once.
func (n *Node) Resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	addrs, err := n.System.Resolve(ctx, name)
	ipv4 := n.Config.Network.ServiceCIDRs[0].Addr().Is4()
	if first := slices.DeleteFunc(slices.Clone(addrs), func(a netip.Addr) bool { return a.Unmap().Is4() != ipv4 }); len(first) > 0 {
		addrs = first
	}
	return addrs, err
}

// world is the node as the election sees it.
type world struct{ *Node }

func (w world) Addresses() []netip.Addr { return w.Store.Get().Addresses }

func (w world) Peers(ctx context.Context) (peerlist.List, error) {
	settings := w.Config.ControlPlane
	return peerlist.Resolve(ctx, w.Resolve, settings.Peers, nodeapi.Discovery(settings.Discovery))
}

func (w world) Ask(ctx context.Context, host string, q nodeapi.Question) (nodeapi.Answer, string, error) {
	return w.Member.Dial(host).Ask(ctx, q)
}

func (w world) ClusterID() string {
	if cluster := w.Store.Get().Cluster; cluster != nil {
		return cluster.ID
	}
	return ""
}

func (w world) Found() error {
	// An attempt to join may have left another cluster's.
	if err := w.Root.Remove(control.SharedKeyPaths...); err != nil {
		return err
	}
	return w.Store.Update(func(s *state.State) {
		s.Cluster = &state.Cluster{Name: w.Config.Cluster, ID: strings.ToLower(rand.Text()), Founder: s.MachineID}
		s.Awaits = ""
	})
}

func (w world) Join(ctx context.Context, host string) error {
	if err := w.catchUp(ctx, w.Member.Dial(host)); err != nil {
		return err
	}
	admission, err := w.Member.Dial(host).Join(ctx, w.joinRequest())
	if err != nil {
		return err
	}
	for _, path := range control.SharedKeyPaths {
		if len(admission.Keys[path]) == 0 {
			return fmt.Errorf("%s admitted this node without %s; check that both run the same release", host, path)
		}
		if err := w.Root.WriteFile(path, admission.Keys[path], 0o600); err != nil {
			return err
		}
	}
	return w.recordAdmission(admission, func(s *state.State) {
		s.EtcdMembers = map[string]string{s.Name: etcd.PeerURL(s.Addresses[0])}
		s.Done = append(without(s.Done, keyMade), keyMade)
	})
}
