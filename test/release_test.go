//go:build e2e

package test

import (
	"archive/tar"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/imgctl/imgctl/internal/disk/disktest"
)

const (
	sourceImage  labImage = "source"
	releaseImage labImage = "release"
	usersImage            = "quay.io/lab/app:1"
)

// upstream republishes the parts of an image from source, as the projects lay out theirs: files on a
// web server, and images in the Distribution registry.
type upstream struct {
	baked
	files, registry string
}

func newUpstream(t *testing.T, image built) upstream {
	u := upstream{baked: openBaked(t, image), files: t.TempDir(), registry: freeAddress(t)}
	disktest.Run(t, "docker-registry", "--version")
	config := fmt.Sprintf("{version: 0.1, storage: {filesystem: {rootdirectory: %q}}, http: {addr: %q}}", t.TempDir(), u.registry)
	registry := exec.CommandContext(t.Context(), "docker-registry", "serve", disktest.WriteFile(t, "config.yaml", []byte(config)))
	must(t, registry.Start())
	t.Cleanup(func() { _ = registry.Wait() })
	awaitSite(t, "the registry to listen", func() bool {
		return exec.CommandContext(t.Context(), "curl", "--noproxy", "*", u.registry).Run() == nil
	})
	return u
}

// sh runs in the extracted root. `put URL SUFFIX` serves its input, and the SHA-256 of that.
func (u upstream) sh(script string) string {
	const put = `put() { mkdir -p "$(dirname "$files/$1")" && cat >"$files/$1" && (cd "$(dirname "$files/$1")" && sha256sum "${1##*/}" >"${1##*/}$2"); }`
	return disktest.Run(u.t, "bash", "-ec", "cd $0; files=$1; "+put+"\n"+script, u.root, u.files)
}

// push serves a baked image under another name, with further layers.
func (u upstream) push(ref, key string, more ...[]tar.Header) {
	t := u.t
	config, files := u.unpack(key)
	layers := make([]string, len(more))
	for i, headers := range more {
		layers[i] = fmt.Sprint(files, ".", i)
		writeLayer(t, layers[i], headers, files+"/usr/bin/busybox")
	}
	tag, err := name.NewTag(u.registry + ref[strings.Index(ref, "/"):])
	must(t, err)
	must(t, remote.Write(tag, u.pack(config, files, layers...)))
}

// writeLayer makes each regular file that has a mode a copy of program, and the others empty.
func writeLayer(t testing.TB, path string, headers []tar.Header, program string) {
	contents, err := os.ReadFile(program)
	must(t, err)
	file, err := os.Create(path)
	must(t, err)
	defer file.Close()
	layer := tar.NewWriter(file)
	for _, header := range headers {
		if header.Typeflag == tar.TypeReg && header.Mode != 0 {
			header.Size = int64(len(contents))
		}
		must(t, layer.WriteHeader(&header))
		_, _ = layer.Write(contents[:header.Size])
	}
	must(t, layer.Close())
}

func (u upstream) publish() {
	versions := u.image.Image.Versions
	var etcd string
	for ref := range strings.FieldsSeq(u.sh("usr/bin/kubeadm config images list --kubernetes-version " + versions["kubernetes"] + " 2>/dev/null")) {
		key, tag, _ := strings.Cut(filepath.Base(ref), ":")
		if u.push(ref, key); key == "etcd" {
			etcd = "v" + strings.TrimSuffix(tag, "-0")
		}
	}
	u.push("quay.io/metallb/controller:"+versions["metallb"], "metallb-controller")
	u.push("quay.io/metallb/speaker:"+versions["metallb"], "metallb-speaker")
	u.push("registry.k8s.io/metrics-server/metrics-server:"+versions["metrics-server"], "metrics-server")
	// CAP_NET_BIND_SERVICE, permitted and effective, as revision 2 of the attribute has it.
	capability := map[string]string{"SCHILY.xattr.security.capability": "\x01\x00\x00\x02\x00\x04\x00\x00" + strings.Repeat("\x00", 12)}
	u.push(usersImage, "probe",
		[]tar.Header{{Name: "app/", Mode: 0o755}, {Name: "app/gone"}, {Name: "hidden/", Mode: 0o755}, {Name: "hidden/old"},
			{Name: "app/grep", Typeflag: tar.TypeReg, Mode: 0o755, PAXRecords: capability}, {Name: "app/twin", Typeflag: tar.TypeLink, Linkname: "app/grep", Mode: 0o755}},
		[]tar.Header{{Name: "app/", Mode: 0o755}, {Name: "app/.wh.gone"}, {Name: "hidden/", Mode: 0o755}, {Name: "hidden/.wh..wh..opq"}, {Name: "hidden/new"}})
	u.sh(os.Expand(`
pack() { tar c --sort=name "$@" | gzip -1n; }
for name in kubeadm kubectl kubelet; do put dl.k8s.io/release/${kubernetes}/bin/linux/amd64/$name .sha256 <usr/bin/kubernetes; done
pack -C usr bin/containerd bin/containerd-shim-runc-v2 bin/ctr | put github.com/containerd/containerd/releases/download/${containerd}/containerd-${number}-linux-amd64.tar.gz .sha256sum
pack -C usr/bin crictl | put github.com/kubernetes-sigs/cri-tools/releases/download/${crictl}/crictl-${crictl}-linux-amd64.tar.gz .sha256
pack -C usr/lib/cni . | put github.com/containernetworking/plugins/releases/download/${cni-plugins}/cni-plugins-linux-amd64-${cni-plugins}.tgz .sha256
pack -C usr/bin --transform 's,^,linux-amd64/,' helm | put get.helm.sh/helm-${helm}-linux-amd64.tar.gz .sha256sum
at=github.com/etcd-io/etcd/releases/download/${etcd}
pack -C usr/bin --transform 's,^,etcd-${etcd}-linux-amd64/,' etcdutl | put $at/etcd-${etcd}-linux-amd64.tar.gz .sum
mv $files/$at/*.sum $files/$at/SHA256SUMS
put raw.githubusercontent.com/metallb/metallb/${metallb}/config/manifests/metallb-native.yaml .sum <usr/share/imgctl/manifests/metallb.yaml
at=github.com/kubernetes-sigs/metrics-server/releases/download/metrics-server-helm-chart-3.13.0/metrics-server-3.13.0.tgz
pack -C usr/share/imgctl/charts metrics-server | put $at .sum
echo "entries: {metrics-server: [{digest: '$(cut -c-64 $files/$at.sum)', urls: ['https://$at']}]}" | put kubernetes-sigs.github.io/metrics-server/index.yaml .sum
printf '#!/bin/sh\necho from the tool\n' | put files.test/tool .sum`, func(name string) string {
		return cmp.Or(map[string]string{"etcd": etcd, "number": versions["containerd"][1:]}[name], versions[name], "$"+name)
	}))
}

func TestReleaseOriginAndAUsersImageBootOffline(t *testing.T) {
	if !isolated() {
		sourceImage.build(t, "raw", "")
		u := newUpstream(t, readBuilt(t, sourceImage.dir()))
		u.publish()
		files := httptest.NewServer(http.FileServer(http.Dir(u.files)))
		defer files.Close()
		t.Setenv("IMGCTL_DOWNLOAD_MIRROR", files.URL)
		t.Setenv("IMGCTL_REGISTRY_MIRROR", "http://"+u.registry)
		const settings = "origin: release\nimages: " + usersImage + "\nbinaries: {url: 'https://files.test/tool', path: /usr/bin/tool}\n"
		must(t, os.RemoveAll(releaseImage.dir()))
		releaseImage.describe(t, "flannel", settings)
		imgctl(t, "lock", "--profile", releaseImage.profile())
		releaseImage.build(t, "qcow2", settings)
		qemu(t)
		runIsolated(t)
		return
	}
	l := bootLab(t, 0, releaseImage)
	node := l.Members[0]
	wantText(t, l.shell(node, "tool; kubectl --namespace kube-system get pods -o 'jsonpath={..containerStatuses[*].image}'"),
		"from the tool", "registry.k8s.io/kube-apiserver:v", "registry.k8s.io/etcd:", "registry.k8s.io/kube-proxy:v")
	l.shell(node, "kubectl run own --image "+usersImage+" --image-pull-policy Never --command -- sleep 9999")
	wantText(t, l.shell(node, `until kubectl exec own -- sh -c 'echo /app/* /hidden/*; test /app/grep -ef /app/twin && echo linked; /app/grep CapEff /proc/self/status'; do sleep 3; done`),
		"/app/grep /app/twin /hidden/new", "linked", "0000000000000400")
	wantText(t, l.shell(node, "ctr --namespace k8s.io images list name=="+usersImage), readBuilt(t, releaseImage.dir()).Image.Containers[usersImage].Digest)
}
