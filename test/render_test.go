//go:build e2e

package test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/manifests"
)

const (
	renderProxy = "proxy: {http: 'http://ann:hunter2@proxy.example.com:3128', https: 'http://ann:hunter2@proxy.example.com:3128'}\n"

	renderComponents = `components:
  apiServer:
    useProxy: true
    args: {audit-log-maxage: 7, oidc-issuer-url: "https://login.example.com", oidc-client-id: k8s, oidc-username-prefix: "$(HOME) 'a' \"b\" \\ %s --- #", token-auth-file: /etc/kubernetes/tokens.csv}
    files: [{source: tokens.csv, path: /etc/kubernetes/tokens.csv}]
    resources: {limits: {memory: 400Mi}}
  etcd:
    featureGates: {CompactHashCheck: true}
    files: [{source: tokens.csv, path: /etc/kubernetes/tokens.csv}]
  kubelet:
    config: {maxPods: 50, kubeReserved: {memory: 600Mi}, enforceNodeAllocatable: [pods, kube-reserved], kubeReservedCgroup: /kube.slice}
`
	renderNodes = `network: {nodeCIDRs: [192.0.2.0/24]}
cloudProvider: external
pools:
  storage:
    labels: {example.com/tier: storage, node-role.kubernetes.io/storage: ""}
    taints: ["example.com/storage=true:NoSchedule"]
    components: {kubelet: {config: {maxPods: 30}}}
nodes:
  - name: cp1
    role: control-plane
    macs: ["52:54:00:00:00:21"]
    taints: ["example.com/edge:NoSchedule"]
    interfaces: [{name: eth0, addresses: [192.0.2.21/24], gateway: 192.0.2.1}]
`
	renderControlPlane = "--role control-plane --name cp1 --address "
)

var renderCases = map[string]struct{ settings, args string }{
	"defaults":   {"", renderControlPlane + "192.0.2.21"},
	"components": {renderProxy + renderComponents, renderControlPlane + "192.0.2.21"},
	"dual stack": {
		"network: {podCIDRs: [10.244.0.0/16, 'fd00::/56'], serviceCIDRs: [10.96.0.0/12, 'fd01::/112'], podMaskSize: {ipv4: 25, ipv6: 68}}\n",
		renderControlPlane + "2001:db8::21,192.0.2.21",
	},
	"IPv6 only":   {"network: {podCIDRs: ['fd00::/56'], serviceCIDRs: ['fd01::/112']}\n", renderControlPlane + "2001:db8::21"},
	"endpoint":    {"controlPlane: {discovery: {dns: cp.example.com, count: 3}, endpoint: 'api.example.com:443', nodeAccess: endpoint}\n", renderControlPlane + "192.0.2.21"},
	"direct":      {"controlPlane: {peers: [cp.example.com], nodeAccess: direct}\n", renderControlPlane + "192.0.2.21"},
	"flannel":     {"profile: flannel\nkubeProxy: {config: {conntrack: {maxPerCore: 65536}}}\n", renderControlPlane + "192.0.2.21"},
	"listed node": {renderNodes, "--node cp1"},
	"pool":        {renderNodes, "--pool storage --name w1 --address 192.0.2.31"},
}

// rendering maps each path on the node to its content.
type rendering map[string][]byte

// renderNode runs `imgctl render --static-pods` without secrets, in a shell that has a proxy.
func renderNode(t *testing.T, settings, args string) rendering {
	t.Helper()
	dir := t.TempDir()
	header := "apiVersion: imgctl/v1\nkind: Cluster\nname: test\n"
	if !strings.HasPrefix(settings, "profile:") {
		header += "profile: " + profileName + "\n"
	}
	must(t, os.WriteFile(filepath.Join(dir, "cluster.yaml"), []byte(header+settings), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "tokens.csv"), []byte("hunter2,ann,1000\n"), 0o600))
	cmd := command(t, append([]string{"render", "--static-pods", "-o", "out"}, strings.Fields(args)...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "FTP_PROXY=http://127.0.0.1:9")
	_, err := output(t, cmd)
	must(t, err)

	files, out := rendering{}, os.DirFS(filepath.Join(dir, "out"))
	must(t, fs.WalkDir(out, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files["/"+name], err = fs.ReadFile(out, name)
		}
		return err
	}))
	return files
}

var staticPodNames = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

func (r rendering) pod(t *testing.T, name string) (corev1.Pod, corev1.Container) {
	t.Helper()
	var pod corev1.Pod
	must(t, yaml.UnmarshalStrict(r["/etc/kubernetes/manifests/"+name+".yaml"], &pod))
	if len(pod.Spec.Containers) != 1 {
		t.Fatalf("%s has %d containers", name, len(pod.Spec.Containers))
	}
	return pod, pod.Spec.Containers[0]
}

const renderedKubelet = manifests.PatchesDir + "/kubeletconfiguration_node+merge.yaml"

// pinnedKubeadm returns a function that runs kubeadm in a folder, which also gets a dry run's files.
func pinnedKubeadm(t *testing.T) func(t *testing.T, dir string, args ...string) string {
	t.Helper()
	program := pinned(t, "kubernetes")
	return func(t *testing.T, dir string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Args[0], cmd.Dir, cmd.Env = "kubeadm", dir, []string{"KUBEADM_INIT_DRYRUN_DIR=" + dir, "KUBEADM_JOIN_DRYRUN_DIR=" + dir}
		text, err := output(t, cmd)
		must(t, err)
		return text
	}
}

// unpack writes the files below a new folder, and makes the paths of kubeadm's inputs relative to it.
func (r rendering) unpack(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	relative := strings.NewReplacer(manifests.PatchesDir, "."+manifests.PatchesDir, manifests.DiscoveryPath, "."+manifests.DiscoveryPath)
	for path, data := range r {
		must(t, os.MkdirAll(filepath.Dir(dir+path), 0o700))
		must(t, os.WriteFile(dir+path, []byte(relative.Replace(string(data))), 0o600))
	}
	return dir
}

// kubeadmConfig returns a worker's or a control plane's.
func (r rendering) kubeadmConfig() []byte {
	return slices.Concat(r[manifests.JoinConfigPath], r[manifests.KubeadmConfigPath])
}

func TestRenderPassesKubeadmsValidation(t *testing.T) {
	kubeadm := pinnedKubeadm(t)
	for name, c := range renderCases {
		t.Run(name, func(t *testing.T) {
			files := renderNode(t, c.settings, c.args)
			// kubeadm wants the discovery file to exist, and does not read it.
			inputs := rendering{manifests.DiscoveryPath: nil, "/own.yaml": files.kubeadmConfig()}
			if upload, ok := files[manifests.UploadConfigPath]; ok {
				// It checks no patch, so the node's kubelet config also takes the place of the shared one.
				documents := bytes.Split(upload, []byte("\n---\n"))
				documents[2] = files[renderedKubelet]
				inputs["/upload.yaml"], inputs["/kubelet.yaml"] = upload, bytes.Join(documents, []byte("\n---\n"))
			}
			dir := inputs.unpack(t)
			for path, document := range inputs {
				if document != nil && kubeadm(t, dir, "config", "validate", "--config", "."+path) != "ok\n" {
					t.Errorf("kubeadm does not take:\n%s", document)
				}
			}
			if again := renderNode(t, c.settings, c.args); !maps.EqualFunc(files, again, bytes.Equal) {
				t.Error("a second run wrote other bytes")
			}
		})
	}
}

func TestRenderDefaultStaticPods(t *testing.T) {
	files := renderNode(t, renderProxy, renderControlPlane+"192.0.2.21")
	for _, name := range staticPodNames {
		pod, c := files.pod(t, name)
		if len(c.Env) > 0 {
			t.Errorf("%s did not opt in, and has %v", name, c.Env)
		}
		if c.Resources.Requests.Memory().IsZero() || c.StartupProbe.FailureThreshold*c.StartupProbe.PeriodSeconds != 900 {
			t.Errorf("%s has the resources %v and the start-up probe %v", name, c.Resources, c.StartupProbe)
		}
		if name != "etcd" && !slices.Contains(c.Command, "--profiling=false") {
			t.Errorf("%s can be profiled", name)
		}
		for _, volume := range pod.Spec.Volumes {
			if _, ok := files[volume.HostPath.Path]; !ok && *volume.HostPath.Type == corev1.HostPathFile {
				t.Errorf("%s mounts %s, which the node lacks", name, volume.HostPath.Path)
			}
			if strings.HasSuffix(volume.Name, "ca-certificates") {
				t.Errorf("%s mounts this machine's %s", name, volume.HostPath.Path)
			}
		}
		for _, word := range c.Command {
			_, path, _ := strings.Cut(word, "=")
			mounted := func(m corev1.VolumeMount) bool { return strings.HasPrefix(path+"/", m.MountPath+"/") }
			if strings.HasPrefix(path, "/") && !slices.ContainsFunc(c.VolumeMounts, mounted) {
				t.Errorf("%s cannot reach %s", name, word)
			}
		}
	}
	_, etcd := files.pod(t, "etcd")
	wantText(t, strings.Join(etcd.Command, " "), "--advertise-client-urls=https://192.0.2.21:2379", "--snapshot-count=10000")
}

func TestRenderTheUsersSettings(t *testing.T) {
	c := renderCases["components"]
	files := renderNode(t, c.settings, c.args)
	for path, data := range files {
		if bytes.Contains(data, []byte("hunter2")) || bytes.Contains(data, []byte("aHVudGVyM")) {
			t.Errorf("%s is not redacted:\n%s", path, data)
		}
	}
	wantText(t, string(files[manifests.EncryptionConfigPath]), "secret: REDACTED")
	wantText(t, string(files["/var/lib/kubelet/config.yaml"]), "maxPods: 50", "cpu: 80m\n  memory: 600Mi", "clusterDNS:\n- 10.96.0.10")
	wantText(t, string(files["/etc/systemd/system/containerd.service.d/imgctl-slice.conf"]), "Slice=kube.slice")
	if bytes.Contains(files[manifests.KubeadmConfigPath], []byte("proxy.example.com")) {
		t.Error("the proxy would be uploaded with kubeadm's config")
	}

	_, api := files.pod(t, "kube-apiserver")
	_, etcd := files.pod(t, "etcd")
	for _, want := range []string{"--audit-log-maxage=7", "--oidc-username-prefix=$$(HOME) 'a' \"b\" \\ %s --- #"} {
		if !slices.Contains(api.Command, want) {
			t.Errorf("%q is missing from %q", want, api.Command)
		}
	}
	if len(api.Env) != 6 || len(etcd.Env) != 0 || api.Resources.Requests.Memory().String() != "400Mi" {
		t.Errorf("the API server has %v and %v; etcd has %v", api.Env, api.Resources, etcd.Env)
	}
	for _, c := range []corev1.Container{api, etcd} {
		if !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == "/etc/kubernetes/tokens.csv" && m.ReadOnly }) {
			t.Errorf("%s mounts %v", c.Name, c.VolumeMounts)
		}
	}
}

func TestRenderUsesOnlyWhatThePinnedProgramsHave(t *testing.T) {
	lock := shippedLock(t, profileName)
	programs := lock.Catalog.Programs
	wantFlag := func(program, flag, value string) {
		if programs[program].Flags[flag] == "" {
			t.Errorf("%s has no --%s", program, flag)
		}
		for gate := range strings.SplitSeq(value, ",") {
			if name, _, _ := strings.Cut(gate, "="); flag == "feature-gates" && programs[program].Gates[name] == "" {
				t.Errorf("%s has no gate %s", program, name)
			}
		}
	}

	for _, c := range renderCases {
		files := renderNode(t, c.settings, c.args)
		var kubelet map[string]any
		must(t, yaml.Unmarshal(files[renderedKubelet], &kubelet))
		wantText(t, fmt.Sprint(kubelet), "cgroupDriver:systemd")
		delete(kubelet, "apiVersion")
		delete(kubelet, "kind")
		wantKnownFields(t, programs["kubelet"].Config, "", kubelet)

		var own struct {
			NodeRegistration struct{ KubeletExtraArgs []corev1.EnvVar }
		}
		must(t, yaml.Unmarshal(files.kubeadmConfig(), &own))
		for _, arg := range own.NodeRegistration.KubeletExtraArgs {
			wantFlag("kubelet", arg.Name, arg.Value)
		}
		if files[manifests.KubeadmConfigPath] == nil {
			continue
		}
		for _, name := range staticPodNames {
			_, container := files.pod(t, name)
			for _, word := range container.Command[1:] {
				flag, value, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
				wantFlag(name, flag, value)
			}
		}
	}
}

func wantKnownFields(t *testing.T, types map[string]string, prefix string, fields map[string]any) {
	t.Helper()
	for name, value := range fields {
		switch inner, _ := value.(map[string]any); types[prefix+name] {
		case "":
			t.Errorf("the kubelet has no field %s", prefix+name)
		case "object":
			wantKnownFields(t, types, prefix+name+".", inner)
		}
	}
}
