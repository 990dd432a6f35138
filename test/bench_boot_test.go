//go:build e2e

package test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/imgctl/imgctl/internal/disk/disktest"
)

// The script gets the cheaper keys too, and a cluster that is alike in what it runs.
const (
	plainKubeadm = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: %[1]s}
nodeRegistration: {name: cp1, taints: [], imagePullPolicy: Never, ignorePreflightErrors: [all], kubeletExtraArgs: [{name: node-ip, value: %[1]s}]}
skipPhases: [addon/kube-proxy]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %[2]s
encryptionAlgorithm: ECDSA-P256
networking: {podSubnet: 10.244.0.0/16}
imageRepository: %[3]s
etcd: {local: {imageTag: %[4]s}}
dns: {imageTag: %[5]s}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
resolvConf: /run/plain-resolv.conf
`
	plainCilium = `image: {override: %q}
operator: {replicas: 1, image: {override: %q}}
kubeProxyReplacement: true
k8sServiceHost: %s
k8sServicePort: 6443
ipam: {mode: kubernetes}
l7Proxy: false
envoy: {enabled: false}
hubble: {enabled: false}
`
)

// plainArchive returns the images that the script runs, as `docker save` would, with gzipped layers.
func plainArchive(b *testing.B, image built) string {
	root, images := openBaked(b, image), map[name.Reference]v1.Image{}
	for key := range strings.FieldsSeq("pause etcd kube-apiserver kube-controller-manager kube-scheduler coredns cilium cilium-operator") {
		tag, err := name.NewTag(image.Image.Containers[key].Reference())
		must(b, err)
		images[tag] = root.pack(root.unpack(key))
	}
	archive := filepath.Join(b.TempDir(), "images.tar")
	must(b, tarball.MultiRefWriteToFile(archive, images))
	return archive
}

// put writes whole lines.
func (m *machine) put(path, text string) {
	m.shell("cat >" + path + " <<'END_OF_FILE'\n" + text + "END_OF_FILE")
}

func (m *machine) setUpByScript(image built) {
	const address = "10.0.2.15"
	script, err := os.ReadFile("testdata/by-script.sh")
	must(m.t, err)
	baked := image.Image.Containers
	m.shell("until systemctl --quiet is-active containerd; do sleep 0.2; done")
	m.put("/run/by-script.sh", string(script))
	m.put("/run/kubeadm.yaml", fmt.Sprintf(plainKubeadm, address, strings.Replace(baked["kube-apiserver"].Tag, "_", "+", 1),
		path.Dir(baked["kube-apiserver"].Repository), baked["etcd"].Tag, baked["coredns"].Tag))
	m.put("/run/cilium.yaml", fmt.Sprintf(plainCilium, baked["cilium"].Reference(), baked["cilium-operator"].Reference(), address))
	m.shell("cd /run && sh by-script.sh /dev/disk/by-id/virtio-data0")
}

// Being ready would also depend on how often a pod is probed.
const firstPodRuns = `kubectl get pods --namespace kube-system --selector k8s-app=kube-dns --watch --no-headers -o custom-columns=:.status.phase >/run/phases &
until grep -q Running /run/phases; do sleep 0.1; done; kill $!`

// BenchmarkBoot times a control plane from power-on. Its first pod is CoreDNS's, which needs the pod network.
func BenchmarkBoot(b *testing.B) {
	image := shippedImage(b)
	boot := func(m *machine, awaitReady func()) (ready, firstPod time.Duration) {
		m.limit = time.Hour
		start := time.Now()
		m.boot()
		defer m.Kill()
		awaitReady()
		ready = time.Since(start)
		m.shell(firstPodRuns)
		return ready, time.Since(start)
	}
	ours := newMachine(b, image.path("qcow2"))
	ready, firstPod := boot(ours, func() { ours.awaitReady() })

	plain := newMachine(b, image.path("qcow2"))
	archive := plainArchive(b, image)
	disktest.Run(b, "truncate", "--size=%4096", archive)
	plain.config.DataDisks = []string{archive}
	plain.config.KernelArgs = []string{"systemd.mask=firstbootd.service", "systemd.mask=imgctl-balancer.service"}
	plainReady, plainFirstPod := boot(plain, func() { plain.setUpByScript(image) })

	reportAgainst(b, "ready", ready, plainReady)
	reportAgainst(b, "pod", firstPod, plainFirstPod)
}
