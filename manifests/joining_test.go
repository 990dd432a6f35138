package manifests

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func TestNodesDialWhatNodeAccessNames(t *testing.T) {
	for access, want := range map[string]string{"local": "127.0.0.1:7445", "endpoint": "api.example.com:443", "direct": "[2001:db8::21]:6443"} {
		n := testNode(t)
		n.Config.ControlPlane = nodeconfig.ControlPlaneSettings{NodeAccess: access, Endpoint: "api.example.com:443", Peers: []string{"2001:db8::21"}}
		expect(t, n, map[string]string{"cluster.controlPlaneEndpoint": want})

		data, err := KubeletKubeconfig(n.Config, []byte("ca"), []byte("cert"), []byte("key"))
		if err != nil {
			t.Fatal(err)
		}
		kubelet, err := clientcmd.RESTConfigFromKubeConfig(data)
		if err != nil || kubelet.Host != "https://"+want || string(kubelet.CAData)+string(kubelet.CertData)+string(kubelet.KeyData) != "cacertkey" {
			t.Errorf("got %v:\n%s", err, data)
		}

		objects, err := ClusterInfo(n.Config, []byte("ca"))
		var info configMap
		if err != nil || json.Unmarshal(objects[0].JSON, &info) != nil {
			t.Fatal(err)
		}
		public, err := clientcmd.Load([]byte(info.Data["kubeconfig"]))
		if err != nil || len(public.AuthInfos) > 0 || public.Clusters[""].Server != "https://"+want || string(public.Clusters[""].CertificateAuthorityData) != "ca" {
			t.Errorf("got %v:\n%s", err, info.Data["kubeconfig"])
		}
	}
}

func TestCertificatesHoldTheNamesOfPeersAndDiscovery(t *testing.T) {
	n := testNode(t)
	n.Config.ControlPlane = nodeconfig.ControlPlaneSettings{Peers: []string{"192.0.2.22", "cp1.example.com"}}
	expect(t, n, map[string]string{"cluster.apiServer.certSANs": "[127.0.0.1, ::1, cp1.example.com, localhost]"})
	n.Config.ControlPlane = nodeconfig.ControlPlaneSettings{Discovery: nodeconfig.Discovery{DNS: "cp.example.com", Count: 3}}
	expect(t, n, map[string]string{"cluster.apiServer.certSANs": "[127.0.0.1, ::1, cp.example.com, localhost]"})
}

func TestWhatIsUploadedIsTheSameOnEveryControlPlane(t *testing.T) {
	uploaded := func(n Node) []byte {
		_, rest, _ := bytes.Cut(filesOf(t, n)[UploadConfigPath].Data, []byte("\n---\n"))
		return rest
	}
	founder, joiner := testNode(t), testNode(t)
	joiner.Name, joiner.Addresses = "cp2", []netip.Addr{netip.MustParseAddr("192.0.2.22"), netip.MustParseAddr("2001:db8::22")}
	joiner.Capacity, joiner.EtcdMembers = Capacity{CPUs: 64}, map[string]string{"cp2": "https://192.0.2.22:2380"}
	if a, b := uploaded(founder), uploaded(joiner); !bytes.Equal(a, b) || !bytes.Contains(a, []byte("kind: ClusterConfiguration")) {
		t.Errorf("got:\n%s\nand:\n%s", a, b)
	}
	expect(t, joiner, map[string]string{"cluster.apiServer.certSANs": "[127.0.0.1, ::1, api.example.com, k8s.example.com, localhost, 2001:db8::22]"})
}

func TestEtcdMembersAreOnlyAPatch(t *testing.T) {
	n := testNode(t)
	founding, revision := filesOf(t, n), Revision(n)
	if got := string(founding[etcdMembersPath].Data); got != "[]\n" {
		t.Errorf("the founder's patch is %q", got)
	}
	n.EtcdMembers = map[string]string{"cp2": "https://[2001:db8::22]:2380", "cp1": "https://192.0.2.21:2380"}
	for path, file := range filesOf(t, n) {
		if changed := !bytes.Equal(file.Data, founding[path].Data); changed != (path == etcdMembersPath) || Revision(n) != revision {
			t.Errorf("%s or the revision is wrong:\n%s", path, file.Data)
		}
	}
	patch := string(filesOf(t, n)[etcdMembersPath].Data)
	if !strings.Contains(patch, "--initial-cluster=cp1=https://192.0.2.21:2380,cp2=https://[2001:db8::22]:2380\n") || !strings.Contains(patch, "-state=existing\n") {
		t.Errorf("got:\n%s", patch)
	}
	delete(n.EtcdMembers, "cp1")
	if _, err := Files(n); err == nil || !strings.Contains(err.Error(), "cp1") {
		t.Errorf("without the node itself: got %v", err)
	}
}
