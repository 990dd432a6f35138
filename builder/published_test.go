package builder

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/opencontainers/go-digest"

	"github.com/imgctl/imgctl/profiles"
)

const (
	kubeadmPath = "dl.k8s.io/release/v1.36.9/bin/linux/amd64/kubeadm"
	fromRelease = "extends: cilium-kpr\norigin: release\nkubernetes: 1.36.9\nversions: {cilium: v1.20.1}\n"
)

var publishedImages = strings.Fields(`kube-apiserver:v1.36.9 kube-controller-manager:v1.36.9 kube-scheduler:v1.36.9 kube-proxy:v1.36.9
	coredns/coredns:v1.14.2 pause:3.10.2 etcd:3.6.8-0`)

// publish lays files out as upstream does, each project with its own kind of checksum file.
func (m *mirror) publish() {
	lock, err := profiles.SharedLock()
	must(m.t, err)
	serve := func(file, contents, sums, line string) {
		m.write(m.files+"/"+file, contents)
		m.write(m.files+"/"+strings.Replace(sums, "*", file, 1), strings.NewReplacer("SUM", digest.FromString(contents).Encoded(), "NAME", path.Base(file)).Replace(line))
	}
	github := func(project, component, name string) string {
		version := lock.Version(component)
		return "github.com/" + project + "/releases/download/" + version + "/" + strings.NewReplacer("VERSION", version, "NUMBER", version[1:]).Replace(name)
	}
	serve(kubeadmPath, `#!/bin/sh
[ "$*" = "config images list --kubernetes-version v1.36.9" ] && printf 'registry.k8s.io/%s\n' `+strings.Join(publishedImages, " "), "*.sha256", "SUM")
	for _, name := range []string{"kubectl", "kubelet"} {
		serve(path.Dir(kubeadmPath)+"/"+name, name, "*.sha256", "SUM")
	}
	const etcd = "github.com/etcd-io/etcd/releases/download/v3.6.8/"
	serve(etcd+"etcd-v3.6.8-linux-amd64.tar.gz", tgz(m.t, "etcd-v3.6.8-linux-amd64/etcdutl", "etcdutl"), etcd+"SHA256SUMS", strings.Repeat("0", 64)+"  other.zip\nSUM  NAME\n")
	serve(github("containerd/containerd", "containerd", "containerd-NUMBER-linux-amd64.tar.gz"),
		tgz(m.t, "bin/containerd", "containerd", "bin/containerd-shim-runc-v2", "containerd-shim-runc-v2", "bin/ctr", "ctr"), "*.sha256sum", "SUM  NAME\n")
	serve(github("kubernetes-sigs/cri-tools", "crictl", "crictl-VERSION-linux-amd64.tar.gz"), tgz(m.t, "crictl", "crictl"), "*.sha256", "SUM\n")
	serve(github("containernetworking/plugins", "cni-plugins", "cni-plugins-linux-amd64-VERSION.tgz"), tgz(m.t, "./loopback", "loopback", "./portmap", "portmap"), "*.sha256", "SUM  NAME\n")
	serve("get.helm.sh/helm-"+lock.Version("helm")+"-linux-amd64.tar.gz", tgz(m.t, "linux-amd64/helm", "helm"), "*.sha256sum", "SUM *NAME\r\n")
	serve("github.com/kubernetes-sigs/metrics-server/releases/download/metrics-server-helm-chart-3.13.0/metrics-server-3.13.0.tgz", tgz(m.t, "m/Chart.yaml", "name: metrics-server"),
		"kubernetes-sigs.github.io/metrics-server/index.yaml", "entries:\n  metrics-server:\n  - digest: SUM\n    urls: [https://a.test/NAME]\n")

	chart, err := mutate.AppendLayers(empty.Image, static.NewLayer([]byte(tgz(m.t, "cilium/Chart.yaml", "name: cilium",
		"cilium/values.yaml", "envoy: {image: {repository: quay.io/cilium/cilium-envoy, tag: v1.39-abc}}", "cilium/values.schema.json", `{"properties": {"new": {"type": "boolean"}}}`)), chartMediaType))
	must(m.t, err)
	m.push("cilium/charts/cilium:1.20.1", chart)
	for _, ref := range append(publishedImages, "cilium/cilium:v1.20.1", "cilium/operator-generic:v1.20.1", "cilium/cilium-envoy:v1.39-abc", "metrics-server/metrics-server:"+lock.Version("metrics-server")) {
		m.push(ref, withARM(m.t, imageOf(m.t, "amd64", []string{path.Base(ref)})))
	}
}

func TestTheReleaseOriginTakesWhatUpstreamPublishes(t *testing.T) {
	m := newMirror(t)
	m.publish()
	profile := m.profile(fromRelease)
	wantError(t, CheckPins(profile), "from the source origin")
	lock := m.lock(profile)
	if compiled := slices.Collect(maps.Keys(lock.Components)); fmt.Sprint(compiled) != "[ignition]" || lock.Catalog.Programs["kubelet"].Flags == nil || lock.Catalog.Charts["cilium"].Types["new"] != "boolean" {
		t.Errorf("it compiles %v, and lists the chart values %v", compiled, lock.Catalog.Charts)
	}
	image, err := Describe(profile)
	must(t, err)
	for key, want := range map[string]string{
		"kube-apiserver": "registry.k8s.io/kube-apiserver:v1.36.9", "coredns": "registry.k8s.io/coredns/coredns:v1.14.2", "pause": "registry.k8s.io/pause:3.10.2", "kube-proxy": ":",
		"cilium-operator": "quay.io/cilium/operator-generic:v1.20.1", "cilium-envoy": "quay.io/cilium/cilium-envoy:v1.39-abc",
	} {
		if got := image.Containers[key].Reference(); got != want {
			t.Errorf("%s is %s, want %s", key, got, want)
		}
	}
	if got := fmt.Sprint(image.Versions["kubernetes"], image.Versions["etcd"], image.Charts); got != "v1.36.9v3.6.8[cilium metrics-server]" {
		t.Errorf("the image has %s", got)
	}
	built, err := m.imports(m.builder(), profile)
	must(t, err)
	for _, program := range built.programs {
		if contents, _ := os.ReadFile(program.Source); string(contents) != path.Base(program.Path) && program.Path != "/usr/bin/kubeadm" {
			t.Errorf("%s holds %q", program.Path, contents)
		}
	}
	if len(built.programs) != 11 {
		t.Errorf("the programs are %v", built.programs)
	}
	wantBaked(t, built, "registry.k8s.io/etcd:3.6.8-0", imageOf(t, "amd64", []string{"etcd:3.6.8-0"}))

	wantError(t, CheckPins(m.profile(strings.Replace(fromRelease, "1.36.9", "1.36.8", 1))), "does not pin kubernetes v1.36.8")
	m.Close()
	if again := m.lock(m.profile(strings.Replace(fromRelease, "1.36.9", "'1.36'", 1))); string(again.Marshal()) != string(lock.Marshal()) {
		t.Error("a second lock moves pins that fit")
	}
}

func TestAFileThatUpstreamDoesNotVouchForIsNeverRun(t *testing.T) {
	m := newMirror(t)
	m.publish()
	ran := m.dir + "/ran"
	m.write(m.files+"/"+kubeadmPath, "#!/bin/sh\n: >"+ran)
	for _, want := range []string{"digest mismatch", "gives no SHA-256"} {
		_, err := m.builder().Lock(t.Context(), m.profile(fromRelease), false)
		if _, statErr := os.Stat(ran); statErr == nil {
			t.Error("it ran")
		}
		wantError(t, err, "pin kubernetes v1.36.9", want)
		m.write(m.files+"/"+kubeadmPath+".sha256", "<html>Sign in</html>")
	}
	wantError(t, CheckProfile(m.profile("extends: flannel\norigin: release\nversions: {etcd: v3.6.1}")), "choose from calico, canal, cilium")
	wantError(t, CheckProfile(m.profile("extends: flannel\nversions: {helm: v4.1.0}")), "is not taken from upstream's releases")
}

func TestKubeadmIsUpstreamsUnlessTheProfileReplacesIt(t *testing.T) {
	m := newMirror(t)
	m.publish()
	profile := m.profile(fromRelease)
	m.lock(profile)
	program, err := m.builder().Kubeadm(t.Context(), profile)
	if err != nil || path.Base(program) != "kubeadm" {
		t.Errorf("got %q, %v", program, err)
	}
	m.write(m.dir+"/own", "#!/bin/sh")
	profile = m.profile(fromRelease + "\nfiles: [{path: /usr/bin/kubeadm, source: own}]")
	m.lock(profile)
	_, err = m.builder().Kubeadm(t.Context(), profile)
	wantError(t, err, "replaces kubeadm")
}
