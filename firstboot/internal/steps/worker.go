package steps

import (
	"bytes"
	"context"
	"errors"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/member"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// What is recorded of a worker's join.
const (
	admitted     = "admitted"
	kubeletSetUp = "kubeadm/kubelet-start"
)

const bootstrapConfig = kubernetesDir + "/bootstrap-kubelet.conf"

// joinAsWorker claims the node's name, and gets its kubelet a certificate for that.
func (n *Node) joinAsWorker(ctx context.Context) error {
	if !n.Store.Get().IsDone(admitted) {
		// A member's name, or its old address, may have gone to another machine.
		isMember := n.Store.Get().Cluster != nil
		if isMember {
			if err := n.stopKubelet(ctx); err != nil {
				return err
			}
		}
		keyPEM, csr, err := nodeapi.NewCSR()
		if err != nil {
			return err
		}
		err = n.Progress.AwaitPeers(ctx, peersLimit, func() (string, error) {
			if err := n.tend(ctx); err != nil {
				return "", err
			}
			return patiently("a control plane to admit this node", n.askToJoin(ctx, keyPEM, csr))
		})
		if isMember && nodeapi.CodeOf(err) == nodeapi.CodeConflict {
			return errors.Join(err, n.stopContainers(ctx))
		}
		if errors.Is(err, member.ErrNoPeers) {
			return sequence.Stuck(err)
		}
		if err != nil {
			return err
		}
	}
	n.Progress.Detail("member of " + n.Config.Cluster)
	return nil
}

func (n *Node) askToJoin(ctx context.Context, keyPEM, csr []byte) error {
	admission, err := member.Call(ctx, n.Member, func(p member.Peer) (nodeapi.Admission, error) {
		if err := n.catchUp(ctx, p); err != nil {
			return nodeapi.Admission{}, err
		}
		request := n.joinRequest()
		request.CSR = string(csr)
		return p.Join(ctx, request)
	})
	if err != nil {
		return err
	}
	// It names the CA, so the kubelet trusts no other.
	kubeconfig, err := manifests.KubeletKubeconfig(n.Config, []byte(admission.CA), []byte(admission.Kubelet), keyPEM)
	if err != nil {
		return err
	}
	if err := n.Root.WriteFile(manifests.DiscoveryPath, kubeconfig, 0o600); err != nil {
		return err
	}
	n.forgotten.Store(false)
	reported := reportOf(n.joinRequest())
	return n.recordAdmission(admission, func(s *state.State) {
		s.Done, s.Reported = append(without(s.Done, admitted), admitted), reported
		// Only the kubelet's address calls for that phase again. kubeadm refuses it while the Node is Ready.
		if len(s.MovedFrom) > 0 {
			s.Done = without(s.Done, inputsWritten, kubeletSetUp)
		}
	})
}

// setUpWorker runs the phases of `kubeadm join` that write the kubelet's files. The later ones
// would trade a token for the certificate that it has already.
func (n *Node) setUpWorker(ctx context.Context) error {
	if err := n.prepareKubeadm(ctx); err != nil {
		return err
	}
	err := n.runPhases(ctx, []phase{
		{command: "preflight"},
		{command: "kubelet-start", writes: append([]string{bootstrapConfig}, kubeletFiles...), before: n.stopKubelet},
	})
	if err != nil {
		return err
	}
	if err := n.rewrite(ctx); err != nil {
		return err
	}
	if err := n.openWorkerGate(); err != nil {
		return err
	}
	if err := n.startKubelet(ctx); err != nil {
		return err
	}
	return n.finishMove(ctx)
}

func (n *Node) openWorkerGate() error {
	if n.Root.Exists(formedGate) {
		return nil
	}
	kubeconfig, err := n.Root.ReadFile(manifests.DiscoveryPath)
	if err != nil {
		return err
	}
	// Unless it has been admitted anew, the kubelet keeps the certificate that it has renewed since.
	if old, _ := n.Root.ReadFile(kube.KubeletConfigPath); !bytes.Equal(old, kubeconfig) {
		if err := n.Root.Remove(kube.KubeletCurrentPath); err != nil {
			return err
		}
		n.System.Sync()
		if err := n.Root.WriteFile(kube.KubeletConfigPath, kubeconfig, 0o600); err != nil {
			return err
		}
	}
	if err := n.Root.Remove(bootstrapConfig); err != nil {
		return err
	}
	return n.Root.Symlink(kube.KubeletConfigPath, formedGate)
}

// report tells the cluster of a worker's new revision, labels and versions. A failure is tried again at the next sync.
func (n *Node) report(ctx context.Context) {
	known := n.Store.Get()
	if !n.isWorker() || !known.IsDone(admitted) || known.Change != nil || known.Reported == reportOf(n.joinRequest()) {
		return
	}
	request := n.joinRequest()
	if _, err := member.Call(ctx, n.Member, func(p member.Peer) (nodeapi.Admission, error) { return p.Join(ctx, request) }); err == nil {
		_ = n.Store.Update(func(s *state.State) { s.Reported = reportOf(request) })
	}
}

func reportOf(request nodeapi.JoinRequest) string {
	return keyedDigest(nil, request.Kubernetes, request.Pool, request.Labels, request.Annotations, request.RemoveAfter)
}

func (n *Node) reasonToRejoin() string {
	switch {
	case !n.isWorker() || !n.Store.Get().IsDone(admitted):
		return ""
	case n.forgotten.Load():
		return "the cluster has no record of this node any more"
	case n.Root.Exists(formedGate) && !kube.KubeletCanLogIn(n.Root):
		return "this node's kubelet has no valid certificate left"
	}
	return ""
}
