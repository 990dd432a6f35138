package steps

import (
	"context"
	"slices"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/manifests"
)

const (
	// hasAPIServer is recorded once this node has the static pod of one.
	hasAPIServer = "kubeadm/control-plane"
	// configured is recorded once the cluster gives administrators their rights.
	configured = "kubeadm/upload-config"
)

const (
	apiServerPod         = staticPodsDir + "/kube-apiserver.yaml"
	controllerManagerPod = staticPodsDir + "/kube-controller-manager.yaml"
	schedulerPod         = staticPodsDir + "/kube-scheduler.yaml"
)

const apiServerLimit = 4 * time.Minute

var (
	// A disk of etcd's own is never empty. strayData looks for what matters there.
	preflightPhase      = phase{command: "preflight --ignore-preflight-errors=DirAvailable--var-lib-etcd"}
	kubeconfigPhase     = phase{command: "kubeconfig all", writes: kube.Kubeconfigs}
	apiCertificatePhase = phase{command: "certs apiserver", writes: keyPairs("apiserver")}
	kubeProxyPhase      = phase{command: "addon kube-proxy", name: "kube-proxy"}
	etcdPhase           = phase{command: "etcd local", writes: []string{staticPodsDir + "/etcd.yaml"}}
	// The unit's conditions keep this from starting the kubelet while its files are unsynced.
	kubeletPhase     = phase{command: "kubelet-start", writes: kubeletFiles}
	podsPhase        = phase{command: "control-plane all", writes: []string{apiServerPod, controllerManagerPod, schedulerPod}}
	apiServerPhase   = phase{command: "control-plane apiserver", writes: podsPhase.writes}
	controllerPhases = []phase{
		{command: "control-plane controller-manager", name: "controller-manager", writes: []string{controllerManagerPod}},
		{command: "control-plane scheduler", name: "scheduler", writes: []string{schedulerPod}},
	}
)

// setUpControlPlane runs the phases of `kubeadm init`. One that joins does so too, with the cluster's
// CAs: `kubeadm join` would add its etcd member in a way that cannot be resumed.
//
// It leaves out bootstrap-token, and also kubelet-finalize, so that kubelet.conf keeps a credential
// for repairKubeletKeys to fall back on.
func (n *Node) setUpControlPlane(ctx context.Context) error {
	if err := n.prepareKubeadm(ctx); err != nil {
		return err
	}
	certs := phase{command: "certs all", before: n.clearCertificates}
	if err := n.runPhases(ctx, []phase{preflightPhase, certs, kubeconfigPhase, etcdPhase, kubeletPhase}); err != nil {
		return err
	}
	if err := n.moveFiles(ctx); err != nil {
		return err
	}
	if err := n.rewrite(ctx); err != nil {
		return err
	}
	if err := n.startEtcd(ctx); err != nil {
		return err
	}
	// An API server exits if it finds etcd missing or a learner, and the kubelet then holds it back.
	if err := n.runPhases(ctx, []phase{apiServerPhase}); err != nil {
		return err
	}
	// kubeadm may dial the VIP from here on.
	if err := n.withLinks(n.keepVIP); err != nil {
		return err
	}
	if err := n.awaitAPIServer(ctx); err != nil {
		return err
	}
	// Started before the API server has given them their rights, these are refused and back off.
	// A node that an earlier release configured has their pods, and no record of them.
	if !n.Store.Get().IsDone(configured) {
		if err := n.runPhases(ctx, controllerPhases); err != nil {
			return err
		}
	}
	if err := n.resume(ctx); err != nil {
		return err
	}
	if err := n.configure(ctx); err != nil {
		return err
	}
	return n.moveCluster(ctx)
}

// clearCertificates removes what a power cut left of kubeadm's. Keys that the cluster shared stay.
func (n *Node) clearCertificates(ctx context.Context) error {
	made := []string{kube.PKIDir}
	if !n.isFounder() {
		made = keyPairs(kube.Leaves...)
	}
	if err := n.Root.Remove(made...); err != nil {
		return err
	}
	// A component's own file, such as an OIDC CA, may lie in that folder too.
	return n.writeFiles(ctx)
}

func keyPairs(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, kube.PKIDir+"/"+name+".crt", kube.PKIDir+"/"+name+".key")
	}
	return paths
}

func (n *Node) awaitAPIServer(ctx context.Context) error {
	n.Progress.Detail("api-server")
	return n.awaitKubelet(ctx, apiServerLimit, func() string {
		if err := n.api().Ready(ctx); err != nil {
			return "the API server: " + err.Error()
		}
		return ""
	})
}

func (n *Node) configure(ctx context.Context) error {
	mark := phase{command: "mark-control-plane", before: n.awaitRegistration}
	if !n.isFounder() {
		if err := n.once(configured, func() error { return nil }); err != nil {
			return err
		}
		return n.runPhases(ctx, []phase{mark})
	}
	phases := []phase{{command: "upload-config all"}, mark, {command: "addon coredns", before: n.prepareAddons}}
	if n.Config.KubeProxy.Mode != "" {
		phases = append(phases, kubeProxyPhase)
	}
	return n.runPhases(ctx, phases)
}

func (n *Node) prepareAddons(ctx context.Context) error {
	objects, err := manifests.Objects(n.Config)
	if err != nil {
		return err
	}
	ca, err := n.Root.ReadFile(kube.PKIDir + "/ca.crt")
	if err != nil {
		return err
	}
	info, err := manifests.ClusterInfo(n.Config, ca)
	if err != nil {
		return err
	}
	for _, object := range slices.Concat(objects, info) {
		if err := n.api().Apply(ctx, object.Path, object.JSON); err != nil {
			return err
		}
	}
	// kubeadm takes an earlier attempt for a CoreDNS to migrate from, and fails on our image's tag.
	return n.api().Delete(ctx, kube.CoreDNSPath)
}
