package manifests

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// stocked has an image that holds everything.
func stocked(t *testing.T) Node {
	n := testNode(t)
	for name := range strings.FieldsSeq("keepalived kube-vip kube-vip-cloud-provider kube-router metallb-controller metallb-speaker metrics-server") {
		n.Image.Containers[name] = imagemeta.Container{Repository: "example.com/" + name, Tag: "v1"}
	}
	n.Image.Manifests, n.Link = strings.Fields("calico canal kube-router metallb"), Link{Name: "ens5", MTU: 1450}
	return n
}

func pools(t *testing.T, texts ...string) []nodeconfig.AddressRange {
	ranges := make([]nodeconfig.AddressRange, len(texts))
	for i, text := range texts {
		if err := ranges[i].UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return ranges
}

// wantWords looks for each text with its indentation and line breaks as single spaces.
func wantWords(t *testing.T, file File, parts ...string) {
	t.Helper()
	text := strings.Join(strings.Fields(string(file.Data)), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %s:\n%s", part, file.Path, file.Data)
		}
	}
}

func TestCiliumIsToldOfABridge(t *testing.T) {
	n := stocked(t)
	n.Link = Link{Name: "br0", Bridge: true}
	expect(t, n, map[string]string{
		"init.nodeRegistration.kubeletExtraArgs[1].value": "config.cilium.io/devices=br0,config.cilium.io/force-device-detection=true",
	})
	if !CiliumUses(n.Config, n.Link) || CiliumUses(n.Config, Link{Name: "br+0", Bridge: true}) {
		t.Error("a bridge is used unasked exactly if a label can name it")
	}
}

func TestCiliumTakesEachNodesMTUUnlessOneIsSet(t *testing.T) {
	n := stocked(t)
	expect(t, n, map[string]string{
		"init.nodeRegistration.kubeletExtraArgs[1]": "{name: node-labels, value: config.cilium.io/mtu=1450}",
		"cilium.daemon.configSources":               "config-map:cilium-config,node,cilium-node-config",
	})
	n.Config.CNI.Cilium = nodeconfig.Cilium{MTU: 1400, Encryption: "wireguard", Routing: "native", Values: rawFields(t, `{"operator": {"replicas": 3}}`)}
	expect(t, n, map[string]string{
		"init.nodeRegistration.kubeletExtraArgs[*].name": "[node-ip]",
		"cilium.MTU": "1400", "cilium.encryption": "{enabled: true, type: wireguard}", "cilium.ipv4NativeRoutingCIDR": "10.244.0.0/16",
		"cilium.operator.replicas": "3", "cilium.operator.image.override": "imgctl.invalid/cilium-operator:v1.20.5-ee",
	})
}

func TestCiliumsCRDsAreLeftAloneIfItsValuesSpeakOfThem(t *testing.T) {
	for values, wanted := range map[string]bool{
		`{"debug": {"enabled": true}}`:                   true,
		`{"operator": {"skipCRDCreation": true}}`:        false,
		`{"disableEndpointCRD": true}`:                   false,
		`{"extraConfig": {"skip-crd-creation": "true"}}`: false,
	} {
		node := testNode(t)
		if err := json.Unmarshal([]byte(values), &node.Config.CNI.Cilium.Values); err != nil {
			t.Fatal(err)
		}
		if network, err := NetworkAddon(node); err != nil || (len(network.Definitions) > 0) != wanted {
			t.Errorf("%s gives %q; error %v", values, network.Definitions, err)
		}
	}
}

func TestCiliumUsesTheHostsMountsUnlessItsValuesSpeakOfCgroups(t *testing.T) {
	node := testNode(t)
	expect(t, node, map[string]string{
		"cilium.bpf": "{autoMount: {enabled: false}}", "cilium.cgroup": "{autoMount: {enabled: false}, hostRoot: /sys/fs/cgroup}",
	})
	node.Config.CNI.Cilium.Values = map[string]json.RawMessage{"cgroup": []byte(`{"hostRoot": "/run/own"}`), "bpf": []byte(`{"masquerade": true}`)}
	expect(t, node, map[string]string{
		"cilium.bpf": "{autoMount: {enabled: false}, masquerade: true}", "cilium.cgroup": "{hostRoot: /run/own}",
	})
}

func TestEnvoyKeepsTheBPFMaps(t *testing.T) {
	node := testNode(t)
	node.Image.Containers["cilium-envoy"] = node.Image.Containers["cilium"]
	expect(t, node, map[string]string{"cilium.envoy.enabled": "true", "cilium.bpf.autoMount.enabled": "true"})
}

func TestCiliumPoolsAndPeers(t *testing.T) {
	n := stocked(t)
	n.Config.LoadBalancer = nodeconfig.LoadBalancer{Provider: "cilium-bgp", BGP: true, Addresses: pools(t, "198.51.100.0/28", "192.0.2.80-192.0.2.90")}
	n.Config.BGP = nodeconfig.BGP{LocalASN: 4200000000, Peers: []nodeconfig.BGPPeer{{Address: netip.MustParseAddr("192.0.2.1"), ASN: 64513}}}
	n.Secrets.BGPPasswords = map[string]string{"192.0.2.1": "secret"}
	expect(t, n, map[string]string{"cilium.bgpControlPlane.enabled": "true"})
	wantWords(t, filesOf(t, n)[AddonsDir+"/load-balancer/objects.yaml"],
		`allowFirstLastIPs: "Yes" blocks: - cidr: 198.51.100.0/28 - start: 192.0.2.80 stop: 192.0.2.90`, "localASN: 4200000000",
		"password: c2VjcmV0", "authSecretRef: imgctl-peer-0", "peerConfigRef: name: imgctl-peer-0",
		"labels: imgctl/advertise: services", "matchLabels: imgctl/advertise: services")
}

func TestStrictARPExactlyWhenIPVSWouldAnswerForALoadBalancer(t *testing.T) {
	for _, mode := range []string{"ipvs", "nftables", "iptables"} {
		for _, lb := range []nodeconfig.LoadBalancer{{}, {Provider: "metallb"}, {Provider: "kube-vip"}, {Provider: "metallb", BGP: true}, {Provider: "cilium-bgp", BGP: true}} {
			config, err := kubeProxyConfig(nodeconfig.Config{KubeProxy: nodeconfig.KubeProxy{Mode: mode}, LoadBalancer: lb})
			if want := mode == "ipvs" && lb.Provider != "" && !lb.BGP; err != nil || want != (string(config["ipvs"]) == `{"strictARP":true}`) {
				t.Errorf("%s with %+v: got %s, %v", mode, lb, config["ipvs"], err)
			}
		}
	}
}

func TestUpstreamNetworksGetTheAPIAndThePodRange(t *testing.T) {
	const api = `name: KUBERNETES_SERVICE_HOST value: 127.0.0.1 - name: KUBERNETES_SERVICE_PORT value: "7445"`
	for provider, parts := range map[string][]string{
		"calico":      {"CALICO_IPV4POOL_CIDR value: 10.244.0.0/16", "kubernetes-internal-ip", "calico_backend: vxlan", "exec: null"},
		"canal":       {api, `veth_mtu: "1400"`, `"Network":"10.244.0.0/16"`, "configMapKeyRef: null fieldRef: fieldPath: status.hostIP"},
		"kube-router": {api, `"type":"portmap"`, "--hairpin-mode=false", "--run-service-proxy=false", "--service-cluster-ip-range=10.96.0.0/12", "--loadbalancer-ip-range=192.0.2.80/30,192.0.2.84/32"},
	} {
		n := stocked(t)
		n.Config.CNI, n.Config.KubeProxy.Mode = nodeconfig.CNI{Provider: provider}, "nftables"
		n.Config.LoadBalancer = nodeconfig.LoadBalancer{Provider: "metallb", Addresses: pools(t, "192.0.2.80-192.0.2.84")}
		files := filesOf(t, n)
		wantWords(t, files[AddonsDir+"/"+provider+"/patches.yaml"], parts...)
		wantWords(t, files[AddonsDir+"/load-balancer/patches.yaml"], "--ignore-exclude-lb", "key: "+controlPlaneTaint)
		if provider != "kube-router" {
			wantWords(t, files[AddonsDir+"/"+provider+"/objects.yaml"], `KUBERNETES_SERVICE_HOST: 127.0.0.1 KUBERNETES_SERVICE_PORT: "7445"`)
		}
	}
}

func TestKubeVIPFindsAServicesLinkByItsSubnet(t *testing.T) {
	n := stocked(t)
	n.Config.LoadBalancer = nodeconfig.LoadBalancer{Provider: "kube-vip", Addresses: pools(t, "192.0.2.80/30")}
	wantWords(t, filesOf(t, n)[AddonsDir+"/load-balancer/objects.yaml"], "vip_interface value: lo", "vip_servicesinterface value: auto")
}

func TestCustomNetworkIsTheClusterFilesOrElseTheImages(t *testing.T) {
	n := stocked(t)
	n.Config.CNI.Provider = "custom"
	if err := Supported(n.Config, n.Image); err == nil || !strings.Contains(err.Error(), "no custom pod network") {
		t.Errorf("got %v", err)
	}
	n.Image.Manifests, n.Image.Charts = []string{"custom"}, []string{"custom"}
	if a, err := NetworkAddon(n); err != nil || a.Chart != imagemeta.ChartsDir+"/custom" || a.BaseValues == "" || len(a.Manifests) != 1 {
		t.Errorf("got %+v, %v", a, err)
	}
	n.Config.CNI.Custom.Manifests, n.Secrets.Files = []string{"/own.yaml"}, map[string][]byte{"/own.yaml": []byte("own")}
	if a, err := NetworkAddon(n); err != nil || a.Chart != "" || !slices.Equal(a.Manifests, []string{"/own.yaml"}) || string(filesOf(t, n)["/own.yaml"].Data) != "own" {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestUsersManifestsComeFirstOnlyWithoutAPodNetwork(t *testing.T) {
	for provider, first := range map[string]string{"cilium": "metrics-server", "none": "manifests"} {
		n := stocked(t)
		n.Config.CNI.Provider, n.Config.Addons = provider, nodeconfig.Addons{MetricsServer: true, Manifests: []string{"/a"}}
		n.Secrets.Files = map[string][]byte{"/a": nil}
		if all, err := Addons(n); err != nil || len(all) != 2 || all[0].Name != first {
			t.Errorf("%s: got %+v, %v", provider, all, err)
		}
	}
}

func TestCoreDNSReplicas(t *testing.T) {
	for nodes, want := range map[int]int{0: 1, 1: 1, 2: 2, 32: 2, 33: 3, 500: 32} {
		if got := CoreDNSReplicas(nodes); got != want {
			t.Errorf("%d nodes get %d, want %d", nodes, got, want)
		}
	}
}
