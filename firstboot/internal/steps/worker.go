package steps

import (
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
		// While its kubelet reports, the cluster keeps the old address from whoever has it now.
		if n.moving() {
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
	return n.recordAdmission(admission, func(s *state.State) {
		s.Done = append(without(s.Done, admitted, inputsWritten, kubeletSetUp), admitted)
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
	if err := n.Root.WriteFile(kube.KubeletConfigPath, kubeconfig, 0o600); err != nil {
		return err
	}
	if err := n.Root.Remove(bootstrapConfig); err != nil {
		return err
	}
	return n.Root.Symlink(kube.KubeletConfigPath, formedGate)
}
