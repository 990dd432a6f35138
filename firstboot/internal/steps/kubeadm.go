package steps

import (
	"context"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/manifests"
)

const (
	kubernetesDir = "/etc/kubernetes"
	staticPodsDir = kubernetesDir + "/manifests"
	adminConfig   = kubernetesDir + "/admin.conf"
	registerLimit = 5 * time.Minute
)

const etcdLostFound = "/var/lib/etcd/lost+found"

// configured is recorded once kubeadm has given administrators their rights.
const configured = "kubeadm/upload-config"

// phase is a phase of `kubeadm init`.
type phase struct {
	// command follows `kubeadm init phase`. Its first word names the record.
	command string
	// writes is removed first: kubeadm would keep, or choke on, what a power cut left of it.
	writes []string
	before func(context.Context) error
}

// configPhases write what a control plane needs besides its certificates.
var configPhases = []phase{
	{command: "kubeconfig all", writes: []string{
		adminConfig, kubernetesDir + "/super-admin.conf", kubernetesDir + "/kubelet.conf",
		kubernetesDir + "/controller-manager.conf", kubernetesDir + "/scheduler.conf",
	}},
	{command: "etcd local", writes: []string{staticPodsDir + "/etcd.yaml"}},
	{command: "control-plane all", writes: []string{
		staticPodsDir + "/kube-apiserver.yaml", staticPodsDir + "/kube-controller-manager.yaml", staticPodsDir + "/kube-scheduler.yaml",
	}},
	// The unit's conditions keep this from starting the kubelet while its files are unsynced.
	{command: "kubelet-start", writes: []string{
		kubeletConfigPath, kubeletDir + "/instance-config.yaml", kubeletDir + "/kubeadm-flags.env",
	}},
}

// kubeadm runs the phases that are not yet recorded. It leaves out bootstrap-token, and also
// kubelet-finalize, so that kubelet.conf keeps a credential for repairKubeletKeys to fall back on.
func (n *Node) kubeadm(ctx context.Context) error {
	if err := n.writeInputs(ctx); err != nil {
		return err
	}
	// kubeadm wants etcd's folder empty, which a disk of its own with ext4 never is. One that holds
	// anything stays, for kubeadm to report.
	_ = os.Remove(n.Root.Path(etcdLostFound))
	if err := n.forwardIPv6(); err != nil {
		return err
	}
	err := n.runPhases(ctx, append([]phase{
		{command: "preflight"},
		// A component's own file, such as an OIDC CA, may lie in that folder too.
		{command: "certs all", writes: []string{kube.PKIDir}, before: n.writeFiles},
	}, configPhases...))
	if err != nil {
		return err
	}
	if err := n.moveFiles(ctx); err != nil {
		return err
	}
	if err := n.startControlPlane(ctx); err != nil {
		return err
	}
	err = n.runPhases(ctx, []phase{
		{command: "upload-config all"},
		{command: "mark-control-plane", before: n.awaitRegistration},
		{command: "addon coredns", before: n.prepareAddons},
	})
	if err != nil {
		return err
	}
	return n.moveCluster(ctx)
}

func (n *Node) runPhases(ctx context.Context, phases []phase) error {
	for _, p := range phases {
		name, _, _ := strings.Cut(p.command, " ")
		err := n.once("kubeadm/"+name, func() error {
			n.Progress.Detail(name)
			return n.runPhase(ctx, p)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) runPhase(ctx context.Context, p phase) error {
	if err := n.Root.Remove(p.writes...); err != nil {
		return err
	}
	if p.before != nil {
		if err := p.before(ctx); err != nil {
			return err
		}
	}
	_, err := n.System.Run(ctx, "kubeadm", slices.Concat([]string{"init", "phase"}, strings.Fields(p.command), []string{"--config", manifests.KubeadmConfigPath})...)
	return err
}

// forwardIPv6 does for a cluster that uses IPv6 what the image does for IPv4. kubeadm insists on it.
func (n *Node) forwardIPv6() error {
	if !slices.ContainsFunc(n.Store.Get().Addresses, netip.Addr.Is6) {
		return nil
	}
	return os.WriteFile(n.Root.Path("/proc/sys/net/ipv6/conf/all/forwarding"), []byte("1\n"), 0o644)
}

func (n *Node) awaitRegistration(ctx context.Context) error {
	return n.awaitKubelet(ctx, registerLimit, func() string {
		if _, err := kube.Get[kube.Node](ctx, n.api, n.nodePath()); err != nil {
			return "the kubelet to register the node: " + err.Error()
		}
		return ""
	})
}

func (n *Node) prepareAddons(ctx context.Context) error {
	objects, err := manifests.Objects(n.Config)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := n.api.Apply(ctx, object.Path, object.JSON); err != nil {
			return err
		}
	}
	// kubeadm takes an earlier attempt for a CoreDNS to migrate from, and fails on our image's tag.
	return n.api.Delete(ctx, "/apis/apps/v1/namespaces/kube-system/deployments/coredns")
}
