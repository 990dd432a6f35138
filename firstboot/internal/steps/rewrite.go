package steps

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/manifests"
)

var staticPods = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"}

// keyedDigest can stand where others read it, though the values hold passwords. They come from JSON.
func keyedDigest(key []byte, values ...any) string {
	digest := hmac.New(sha256.New, key)
	_ = json.NewEncoder(digest).Encode(values)
	return fmt.Sprintf("%.12x", digest.Sum(nil))
}

// rendering names what kubeadm's files should be made from.
func (n *Node) rendering() string {
	return keyedDigest(n.Member.Key.KeyPEM(), n.Config, n.Secrets, n.rootHash(), n.podImage())
}

// rewrite makes kubeadm's files anew if they are for other settings or another image. So a change
// and its undoing are the same work, and each slot runs with the files that its own programs write.
// It leaves the kubelet stopped, and with it the static pods that have changed.
func (n *Node) rewrite(ctx context.Context) error {
	known, wanted := n.Store.Get(), n.rendering()
	renew := known.Renewing || n.certificatesEndWithin(lastMoment)
	if known.Rendered == wanted && !known.Rewriting && !renew {
		return nil
	}
	n.Progress.Detail("rewriting its files")
	if err := n.Store.Update(func(s *state.State) { s.Rewriting, s.Renewing = true, renew }); err != nil {
		return err
	}
	if err := n.stopKubelet(ctx); err != nil {
		return err
	}
	before, _ := n.Root.ReadFiles(staticPodsDir) // A worker has none.
	if err := n.writeFiles(ctx); err != nil {
		return err
	}
	write := n.rewriteControlPlane
	if n.isWorker() {
		write = n.rewriteWorker
	}
	if err := write(ctx); err != nil {
		return err
	}
	// After an interruption, nothing tells which manifests the running pods came from.
	if renew || known.Rewriting {
		clear(before)
	}
	if err := n.stopChangedPods(ctx, before); err != nil {
		return err
	}
	n.System.Sync()
	return n.Store.Update(func(s *state.State) { s.Rendered, s.Rewriting, s.Renewing = wanted, false, false })
}

func (n *Node) rewriteControlPlane(ctx context.Context) error {
	var phases []phase
	if known := n.Store.Get(); known.Renewing {
		n.Progress.Detail("renewing its certificates")
		phases = []phase{{command: "certs all", writes: keyPairs(kube.Leaves...), before: n.checkCAs}, kubeconfigPhase}
	} else if !n.certificateHasNames() {
		phases = []phase{apiCertificatePhase}
	}
	if phases = append(phases, etcdPhase); n.Store.Get().IsDone(hasAPIServer) {
		phases = append(phases, podsPhase)
	}
	// The kubelet is still this slot's.
	if !n.runsIdleControlPlane() {
		phases = append(phases, kubeletPhase)
	}
	for _, p := range phases {
		if err := n.runPhase(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// certificateHasNames reports whether the API server's certificate is whole, and has the names that the settings add.
func (n *Node) certificateHasNames() bool {
	pair, err := tls.LoadX509KeyPair(n.Root.Path(kube.PKIDir+"/apiserver.crt"), n.Root.Path(kube.PKIDir+"/apiserver.key"))
	return err == nil && !slices.ContainsFunc(manifests.APIServerNames(n.Config.ControlPlane), func(name string) bool {
		return !slices.Contains(pair.Leaf.DNSNames, name) && pair.Leaf.VerifyHostname(name) != nil
	})
}

// rewriteWorker uses a phase of `kubeadm init`: that of `join` needs the API, and refuses a Node that is Ready.
func (n *Node) rewriteWorker(ctx context.Context) error {
	node, err := n.describe()
	if err != nil {
		return err
	}
	file, err := manifests.WorkerKubeletConfig(node)
	if err == nil {
		err = n.writeChanged(file)
	}
	if err == nil {
		_, err = n.System.Run(ctx, "kubeadm", "init", "phase", kubeletPhase.command, "--config", file.Path)
	}
	return err
}

// stopChangedPods does not leave that to the kubelet, so that no old pod's health passes for a new one's.
func (n *Node) stopChangedPods(ctx context.Context, before map[string][]byte) error {
	if n.isWorker() {
		return nil
	}
	after, err := n.Root.ReadFiles(staticPodsDir)
	if err != nil {
		return err
	}
	maps.DeleteFunc(after, func(name string, manifest []byte) bool { return bytes.Equal(before[name], manifest) })
	for _, pod := range staticPods {
		if after[pod+".yaml"] == nil {
			continue
		}
		err := n.stopContainers(ctx, "--label", "io.kubernetes.pod.namespace=kube-system", "--label", "io.kubernetes.pod.name="+pod+"-"+n.Store.Get().Name)
		if err != nil {
			return err
		}
	}
	return nil
}
