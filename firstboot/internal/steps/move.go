package steps

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// filesMoved is recorded once the node's files name its new addresses.
const filesMoved = "move/files"

const (
	etcdClientPort = 2379
	etcdPeerPort   = 2380
)

// movePhases write all that holds an address. `certs all` is not among them: it would replace a CA
// that it cannot read.
var movePhases = append([]phase{
	{command: "certs apiserver", writes: keyPair("apiserver")},
	{command: "certs etcd-server", writes: keyPair("etcd/server")},
	{command: "certs etcd-peer", writes: keyPair("etcd/peer")},
}, configPhases...)

func keyPair(name string) []string {
	return []string{kube.PKIDir + "/" + name + ".crt", kube.PKIDir + "/" + name + ".key"}
}

// moveObstacle says why the cluster cannot follow the node away from lost, or returns "".
func (n *Node) moveObstacle(lost []netip.Addr) string {
	const cure = "give this machine that address again, with a DHCP reservation"
	known, peers := n.Store.Get(), n.Config.ControlPlane.Peers
	if len(peers) > 1 || known.OtherControlPlanes || known.Cluster.Founder != known.MachineID {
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
	n.Progress.Note(fmt.Sprintf("moving the cluster from %s to %s", list(n.Store.Get().Addresses), list(addrs)))
	return n.Store.Update(func(s *state.State) {
		s.MovedFrom, s.Addresses = s.Addresses, addrs
		s.Done = slices.DeleteFunc(slices.Clone(s.Done), func(work string) bool { return work == inputsWritten || work == filesMoved })
	})
}

func (n *Node) moving() bool { return len(n.Store.Get().MovedFrom) > 0 }

// moveFiles stops the control plane and writes its files anew. etcd's data and the CAs stay.
func (n *Node) moveFiles(ctx context.Context) error {
	if !n.moving() {
		return nil
	}
	return n.once(filesMoved, func() error {
		// No boot may start the kubelet on half of the files.
		if err := n.Root.Remove(formedGate, foundingGate); err != nil {
			return err
		}
		n.System.Sync()
		if _, err := n.System.Run(ctx, "systemctl", "stop", "kubelet.service"); err != nil {
			return err
		}
		// The scheduler's pod stays as it is, so the kubelet would leave it with its old kubeconfig.
		if err := n.stopPods(ctx, "tier=control-plane"); err != nil {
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
	if err := n.moveEtcdMember(ctx); err != nil {
		return fmt.Errorf("give etcd's member its new address: %w", err)
	}
	if err := n.runPhase(ctx, phase{command: "upload-config kubeadm"}); err != nil {
		return err
	}
	// A kubelet leaves the Node's addresses to a cloud's controller, which may need the pod network.
	if n.Config.CloudProvider != nodeconfig.CloudExternal {
		if err := n.awaitNodeAddresses(ctx); err != nil {
			return err
		}
	}
	// CoreDNS has a copy of the old network's name servers. Stopping it takes Cilium, which may be down.
	if err := n.stopPods(ctx, "k8s-app=kube-dns"); err != nil {
		n.Progress.Note("CoreDNS may keep the old name servers until its pods are deleted: " + err.Error())
	}
	// Cilium reads the Node's addresses only when it starts.
	if err := n.stopPods(ctx, "app.kubernetes.io/part-of=cilium"); err != nil {
		return err
	}
	return n.Store.Update(func(s *state.State) { s.MovedFrom = nil })
}

func (n *Node) moveEtcdMember(ctx context.Context) error {
	ca, err := kube.LoadEtcdCA(n.Root)
	if err != nil {
		return err
	}
	transport, err := n.Transport(ca)
	if err != nil {
		return err
	}
	addr := n.Store.Get().Addresses[0]
	etcd := kube.NewClient(netip.AddrPortFrom(addr, etcdClientPort).String(), transport)
	peerURL := "https://" + netip.AddrPortFrom(addr, etcdPeerPort).String()
	err = kube.MoveEtcdMember(ctx, etcd, peerURL)
	if errors.Is(err, kube.ErrNotFound) {
		// A lone member never dials itself.
		n.Progress.Note("etcd's gRPC gateway is off; before a second member joins, set this one's peer URL to " + peerURL + " with etcdctl")
		return nil
	}
	return err
}

func (n *Node) awaitNodeAddresses(ctx context.Context) error {
	return n.awaitKubelet(ctx, registerLimit, func() string {
		node, err := kube.Get[kube.Node](ctx, n.api, n.nodePath())
		if err != nil {
			return "the API server: " + err.Error()
		}
		if !node.Shows(n.Store.Get().Addresses) {
			return "the kubelet to report the new address"
		}
		return ""
	})
}

// stopPods stops this node's pods in kube-system that have a label. The kubelet starts them again
// in place; deleted pods would need the scheduler, and might not get past a taint.
func (n *Node) stopPods(ctx context.Context, label string) error {
	crictl := func(args ...string) ([]byte, error) {
		return n.System.Run(ctx, "crictl", append([]string{"--timeout", "2m"}, args...)...)
	}
	out, err := crictl("pods", "--quiet", "--state", "ready", "--label", "io.kubernetes.pod.namespace=kube-system", "--label", label)
	if ids := strings.Fields(string(out)); err == nil && len(ids) > 0 {
		_, err = crictl(append([]string{"stopp"}, ids...)...)
	}
	return err
}
