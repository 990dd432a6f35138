package manifests

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func testNode(t *testing.T) Node {
	t.Helper()
	base, err := os.ReadFile("../images/root" + imagemeta.KubeletBasePath)
	if err != nil {
		t.Fatal(err)
	}
	containers := map[string]imagemeta.Container{}
	for name, tag := range map[string]string{
		"kube-apiserver": "v1.36.3_imgctl.aa", "kube-controller-manager": "v1.36.3_imgctl.aa", "kube-scheduler": "v1.36.3_imgctl.aa",
		"etcd": "3.6.17-bb", "coredns": "v1.14.3-cc", "cilium": "v1.20.5-dd", "cilium-operator": "v1.20.5-ee",
	} {
		containers[name] = imagemeta.Container{Repository: "imgctl.invalid/" + name, Tag: tag}
	}
	return Node{
		Name: "cp1", Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.21")},
		Image: imagemeta.Image{Containers: containers}, KubeletBase: base,
		Config: nodeconfig.Config{
			Cluster:      "lab",
			ControlPlane: nodeconfig.ControlPlaneSettings{NodeAccess: "local", Schedulable: true, Endpoint: "api.example.com:6443", ExtraSANs: []string{"k8s.example.com"}},
			CNI:          nodeconfig.CNI{Provider: "cilium", KubeProxyReplacement: true},
			Network: nodeconfig.Network{
				PodCIDRs:     []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")},
				ServiceCIDRs: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/12")},
				DNSDomain:    "lab.internal",
			},
		},
	}
}

// expect compares values, each named by its document and its path there, in YAML's flow style.
func expect(t *testing.T, n Node, want map[string]string) {
	t.Helper()
	files, err := Files(n)
	if err != nil {
		t.Fatal(err)
	}
	kubeadm := strings.Split(string(files[0].Data), "---\n")
	documents := map[string]string{"init": kubeadm[0], "cluster": kubeadm[1], "kubelet": kubeadm[2], "cilium": string(files[1].Data)}
	for field, value := range want {
		document, rest, _ := strings.Cut(field, ".")
		path, err := yaml.PathString("$." + rest)
		if err != nil {
			t.Fatal(err)
		}
		var found any
		if err := path.Read(strings.NewReader(documents[document]), &found); err != nil {
			t.Errorf("%s: %v", field, err)
			continue
		}
		flow, err := yaml.MarshalWithOptions(found, yaml.Flow(true))
		if got := strings.NewReplacer(`"`, "", "\n", "").Replace(string(flow)); err != nil || got != value {
			t.Errorf("%s: got %s, want %s", field, got, value)
		}
	}
}

func TestOneAddressEverywhere(t *testing.T) {
	expect(t, testNode(t), map[string]string{
		"init.localAPIEndpoint.advertiseAddress": "192.0.2.21",
		"init.nodeRegistration.kubeletExtraArgs": "[{name: node-ip, value: 192.0.2.21}]",
		"cluster.apiServer.certSANs":             "[127.0.0.1, 192.0.2.21, ::1, api.example.com, k8s.example.com, localhost]",
	})
}

func TestOnlyBakedImages(t *testing.T) {
	expect(t, testNode(t), map[string]string{
		"init.nodeRegistration.imagePullPolicy": "Never",
		"cluster.kubernetesVersion":             "v1.36.3+imgctl.aa",
		"cluster.imageRepository":               "imgctl.invalid",
		"cluster.etcd.local.imageTag":           "3.6.17-bb",
		"cluster.dns.imageTag":                  "v1.14.3-cc",
		"cilium.image.override":                 "imgctl.invalid/cilium:v1.20.5-dd",
		"cilium.operator.image.override":        "imgctl.invalid/cilium-operator:v1.20.5-ee",
		"cilium.envoy.enabled":                  "false",
		"cilium.l7Proxy":                        "false",
	})
}

func TestCiliumReplacesKubeProxy(t *testing.T) {
	expect(t, testNode(t), map[string]string{
		"init.skipPhases":              "[bootstrap-token, addon/kube-proxy]",
		"cluster.proxy.disabled":       "true",
		"cluster.controlPlaneEndpoint": "127.0.0.1:7445",
		"cilium.kubeProxyReplacement":  "true",
		"cilium.k8sServiceHost":        "127.0.0.1",
		"cilium.k8sServicePort":        "7445",
		"cilium.ipam.mode":             "kubernetes",
	})
}

func TestKubeletKeepsItsBase(t *testing.T) {
	expect(t, testNode(t), map[string]string{"kubelet.cgroupDriver": "systemd", "kubelet.clusterDomain": "lab.internal"})
}

func TestTaint(t *testing.T) {
	n := testNode(t)
	expect(t, n, map[string]string{"init.nodeRegistration.taints": "[]"})
	n.Config.ControlPlane.Schedulable = false
	expect(t, n, map[string]string{"init.nodeRegistration.taints": "[{effect: NoSchedule, key: node-role.kubernetes.io/control-plane}]"})
}

func TestDualStack(t *testing.T) {
	n := testNode(t)
	expect(t, n, map[string]string{"cilium.ipv6.enabled": "false"})
	n.Addresses = append(n.Addresses, netip.MustParseAddr("2001:db8::21"))
	n.Config.Network.PodCIDRs = append(n.Config.Network.PodCIDRs, netip.MustParsePrefix("fd00::/56"))
	expect(t, n, map[string]string{
		"init.nodeRegistration.kubeletExtraArgs[0].value": "192.0.2.21,2001:db8::21",
		"cluster.networking.podSubnet":                    "10.244.0.0/16,fd00::/56",
		"cilium.ipv6.enabled":                             "true",
	})
}

func TestNoKubeProxyAndNoReplacementIsRefused(t *testing.T) {
	n := testNode(t)
	n.Config.CNI.KubeProxyReplacement = false
	if _, err := Files(n); err == nil || !strings.Contains(err.Error(), "cni.kubeProxyReplacement") {
		t.Errorf("got %v", err)
	}
}

func TestCoreDNSAlwaysHasAnUpstream(t *testing.T) {
	objects, err := Objects(testNode(t).Config)
	if err != nil {
		t.Fatal(err)
	}
	got := string(objects[len(objects)-1].JSON)
	for _, want := range []string{"kubernetes lab.internal ", "forward . /etc/resolv.conf 127.0.0.1:1053", "policy sequential", ".:1053 {"} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q", got, want)
		}
	}
}
