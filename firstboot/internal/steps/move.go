package steps

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// filesMoved is recorded once the node's files name its new addresses.
const filesMoved = "move/files"

// movePhases write all that holds an address. `certs all` is not among them: it would replace a CA
// that it cannot read.
var movePhases = []phase{
	apiCertificatePhase,
	{command: "certs etcd-server", writes: keyPairs("etcd/server")},
	{command: "certs etcd-peer", writes: keyPairs("etcd/peer")},
	kubeconfigPhase, etcdPhase, podsPhase, kubeletPhase,
}

// moveObstacle says why the cluster cannot follow the node away from lost, or returns "".
func (n *Node) moveObstacle(lost []netip.Addr) string {
	const cure = "give this machine that address again, with a DHCP reservation"
	if n.isWorker() {
		return ""
	}
	peers := n.Config.ControlPlane.Peers
	if len(peers) > 1 || n.Config.ControlPlane.Discovery.Count > 1 || n.knowsOtherControlPlanes() {
		return "it cannot move, as other control planes dial it there: " + cure
	}
	for _, peer := range peers {
		if addr, err := netip.ParseAddr(peer); err == nil && slices.Contains(lost, addr) {
			return "it cannot move, as controlPlane.peers names that address: " + cure +
				" (a cluster follows its node only if it was founded with a DNS name there, or with no peers)"
		}
	}
	return ""
}

// recordMove is the one write that commits the node to new addresses. The rest follows from the
// state, so it resumes after a power cut, and starts anew if the addresses change again.
func (n *Node) recordMove(addrs []netip.Addr) error {
	n.Progress.Note(fmt.Sprintf("moving %s from %s to %s", n.mover(), list(n.Store.Get().Addresses), list(addrs)))
	return n.Store.Update(func(s *state.State) {
		s.MovedFrom, s.Addresses = s.Addresses, addrs
		s.Done = without(s.Done, inputsWritten, filesMoved, admitted)
		if len(s.EtcdMembers) > 0 {
			s.EtcdMembers = map[string]string{s.Name: etcd.PeerURL(addrs[0])}
		}
	})
}

// mover names what a new address moves.
func (n *Node) mover() string {
	if n.isWorker() {
		return "the node"
	}
	return "the cluster"
}

func (n *Node) moving() bool { return len(n.Store.Get().MovedFrom) > 0 }

// moveFiles stops the control plane and writes its files anew. etcd's data and the CAs stay.
func (n *Node) moveFiles(ctx context.Context) error {
	if !n.moving() {
		return nil
	}
	return n.once(filesMoved, func() error {
		// The scheduler's pod stays as it is, so the kubelet would leave it with its old kubeconfig.
		if err := n.stopControlPlane(ctx); err != nil {
			return err
		}
		for _, p := range movePhases {
			n.Progress.Detail("moving " + strings.TrimSuffix(p.command, " all"))
			if err := n.runPhase(ctx, p); err != nil {
				return err
			}
		}
		return nil
	})
}

// moveCluster replaces the addresses that the running cluster remembers.
func (n *Node) moveCluster(ctx context.Context) error {
	if !n.moving() {
		return nil
	}
	n.Progress.Detail("moving the cluster's records")
	if err := n.clients.Load().etcd.Move(ctx, etcd.PeerURL(n.Store.Get().Addresses[0])); err != nil {
		return fmt.Errorf("give etcd's member its new address: %w", err)
	}
	if err := n.runPhase(ctx, phase{command: "upload-config kubeadm"}); err != nil {
		return err
	}
	return n.finishMove(ctx)
}

// finishMove restarts the pods that hold on to the node's old addresses.
func (n *Node) finishMove(ctx context.Context) error {
	if !n.moving() {
		return nil
	}
	// A kubelet leaves the Node's addresses to a cloud's controller, which may need the pod network.
	if n.Config.CloudProvider != nodeconfig.CloudExternal {
		if err := n.awaitNodeAddresses(ctx); err != nil {
			return err
		}
	}
	// CoreDNS has a copy of the old network's name servers. Stopping it takes the pod network, which may be down.
	if err := n.stopPods(ctx, "kube-system", "k8s-app=kube-dns"); err != nil {
		n.Progress.Note("CoreDNS may keep the old name servers until its pods are deleted: " + err.Error())
	}
	// The pod network reads the Node's addresses only when it starts.
	if release := manifests.Network(n.Config); release.PodLabel == "" {
		n.Progress.Note("the pod network may keep the old address until its pods on this node are deleted")
	} else if err := n.stopPods(ctx, release.Namespace, release.PodLabel); err != nil {
		return err
	}
	return n.Store.Update(func(s *state.State) { s.MovedFrom = nil })
}

func (n *Node) awaitNodeAddresses(ctx context.Context) error {
	return n.awaitKubelet(ctx, registerLimit, func() string {
		node, err := kube.Get[kube.Node](ctx, n.api(), n.nodePath())
		if err != nil {
			return "the API server: " + err.Error()
		}
		if !node.Shows(n.Store.Get().Addresses) {
			return "the kubelet to report the new address"
		}
		return ""
	})
}
