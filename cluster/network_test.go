package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	trio     = "peers: [192.0.2.21, 192.0.2.22, 192.0.2.23]"
	oneBGP   = "\nbgp: {localASN: 64512, peers: [{address: 192.0.2.1, asn: 64513}]}"
	ciliumL2 = "loadBalancer: {provider: cilium-l2, addresses: [%s]}"
	overBGP  = "loadBalancer: {provider: cilium-bgp, addresses: [198.51.100.0/28]}"
)

func TestPodNetworkFaults(t *testing.T) {
	values := func(text string) string { return "cni: {cilium: {values: {" + text + "}}}" }
	wantOneFault(t, map[string]string{
		"cni: {provider: weave}":                              "must be cilium or flannel or calico",
		"cni: {provider: calico}":                             "cilium-kpr holds no calico",
		"cni: {flannel: {backend: host-gw}}":                  "cni.flannel: would have no effect",
		"cni: {cilium: {routing: direct}}":                    "must be tunnel or native",
		"cni: {cilium: {encryption: ipsec}}":                  "must be none or wireguard",
		"cni: {cilium: {devices: ['eth0,eth1']}}":             "devices[0]: must be one link's name",
		"cni: {cilium: {mtu: 576}}":                           "from 1280",
		"cni: {provider: none}":                               "holds no kube-proxy; set it to true",
		"cni: {provider: custom, kubeProxyReplacement: true}": "bakes no pod network",
		values("k8sServiceHost: 10.96.0.1"):                   "use controlPlane.nodeAccess",
		values("ipam: {mode: cluster-pool}"):                  "values.ipam.mode: is imgctl's to set",
		values("ipv4: null"):                                  "values.ipv4: is imgctl's to set",
		values("debug: {enabled: 'true'}"):                    "debug.enabled: is of the type string, and the chart takes boolean",
		values("operator: {replicas: 1.5}"):                   "the chart takes integer",
		values("ipam: {operator: []}"):                        "the chart takes object",
		values("gatewayAPI: {enabled: true}"):                 "needs Envoy",
	})
}

func TestAMisspelledChartValueGetsAWarning(t *testing.T) {
	c, err := loadText(t, head+"cni: {cilium: {values: {bpf: {masquerad: true}, podLabels: {a.b/c: d}, l2announcements: {leaseDuration: 3s}, debug: null}}}")
	if err != nil || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0].Problem, "did you mean masquerade?") {
		t.Errorf("got %v, %v", c, err)
	}
}

func TestLoadBalancerFaults(t *testing.T) {
	wantOneFault(t, map[string]string{
		"loadBalancer: {addresses: 198.51.100.0/28}":                                                         "nothing would hand them out",
		"loadBalancer: {provider: cilium-l2}":                                                                "addresses: missing",
		"loadBalancer: {provider: metallb, addresses: 198.51.100.0/28}":                                      "holds no metallb; add it to the profile's components",
		"loadBalancer: {mode: l2}":                                                                           "there is no load balancer",
		fmt.Sprintf(ciliumL2, "192.0.2.90-192.0.2.80"):                                                       "ends before it starts",
		fmt.Sprintf(ciliumL2, "10.96.5.0/24"):                                                                "which the cluster uses itself",
		fmt.Sprintf(ciliumL2, "'2001:db8::/120'"):                                                            "an IP family that the cluster lacks",
		fmt.Sprintf(ciliumL2, "192.0.2.80/28, 192.0.2.95-192.0.2.99"):                                        "addresses[1]: overlaps entry 0",
		fmt.Sprintf(ciliumL2, "192.0.2.16/29") + "\ncontrolPlane: {peers: 192.0.2.21}":                       "holds 192.0.2.21, a control plane",
		fmt.Sprintf(ciliumL2, "192.0.2.8/29") + "\ncontrolPlane: {" + trio + ", vip: {address: 192.0.2.10}}": "the control plane's VIP",
		fmt.Sprintf(ciliumL2, "192.0.2.32/29") + "\nnodes: [{name: w, role: worker, interfaces: [{name: a, addresses: 192.0.2.33/24}]}]": "a node's address",
		fmt.Sprintf(ciliumL2, "198.51.100.0/28") + oneBGP:                              "nothing would speak BGP",
		overBGP + "\nbgp: {localASN: 64512}":                                           "bgp.peers: missing",
		overBGP + strings.Replace(oneBGP, "64512", "4294967295", 1):                    "bgp.localASN: must be an AS number",
		overBGP + strings.Replace(oneBGP, "192.0.2.1", "router", 1):                    "must be one IP address",
		overBGP + strings.Replace(oneBGP, "asn: 64513", "asn: 1, password: S3CRET", 1): "unknown key",
	})
}

func TestVIPFaults(t *testing.T) {
	vip := func(text string) string { return "controlPlane: {" + trio + ", vip: {" + text + "}}" }
	wantOneFault(t, map[string]string{
		vip("provider: keepalived"):                    "address: missing",
		vip("address: 192.0.2.10, provider: kube-vip"): "holds no kube-vip",
		vip("address: 192.0.2.10, provider: vrrp"):     "must be keepalived or kube-vip or none",
		vip("address: 192.0.2.10, mode: l2"):           "must be arp or bgp",
		vip("address: 192.0.2.10, mode: bgp") + oneBGP: "only kube-vip speaks BGP",
		vip("address: 192.0.2.10, interface: a b"):     "must be auto",
		vip("address: 198.51.100.10") + "\nnodes: [{name: a, role: control-plane, interfaces: [{name: a, addresses: 192.0.2.21/24}]}]": "lies outside the links of a",
	})
}

func TestWhoHoldsTheVIP(t *testing.T) {
	for text, want := range map[string]string{"": `{"provider":"keepalived"}`, ", provider: none": `{}`, ", interface: bond0": `{"provider":"keepalived","interface":"bond0"}`} {
		config := resolved(t, anyControlPlane, "controlPlane: {"+trio+", vip: {address: 192.0.2.10"+text+"}}")
		wantJSON(t, config.ControlPlane.VIPHolder, want)
	}
}

func TestMetalLBSpeaksBGPIfThereArePeers(t *testing.T) {
	const metalLB = "loadBalancer: {provider: metallb, addresses: 198.51.100.0/28}"
	for text, want := range map[string]string{"": `"metallb","addresses"`, oneBGP: `"metallb","bgp":true`} {
		if got := nodeJSON(t, strings.Replace(head, "cilium-kpr", "flannel", 1)+metalLB+text); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWorkersConfigIgnoresWhatControlPlanesInstall(t *testing.T) {
	const base = "controlPlane: {" + trio + "}\n"
	worker := Selector{Role: nodeconfig.Worker}
	with := resolved(t, worker, base+overBGP+oneBGP+"\naddons: {metricsServer: true}\ncni: {manage: false, cilium: {values: {debug: {enabled: true}}}}")
	if without := resolved(t, worker, base); fmt.Sprint(with) != fmt.Sprint(without) {
		t.Errorf("got  %+v\nwant %+v", with, without)
	}
}

func TestAProfileMustBakeThePodNetworkAndKubeProxy(t *testing.T) {
	wantOneFault(t, map[string]string{
		"cni: {provider: flannel}":                   "cilium-kpr holds no flannel",
		"cni: {kubeProxyReplacement: false}":         "cilium-kpr holds no kube-proxy",
		"kubeProxy: {mode: nftables}":                "does the work of kube-proxy",
		"kubeProxy: {config: {conntrack: {min: 1}}}": "no kube-proxy to take it",
	})
}

func TestFlannelRunsWithKubeProxy(t *testing.T) {
	flannel := strings.Replace(head, "cilium-kpr", "flannel", 1)
	const want = `"cni":{"provider":"flannel","kubeProxyReplacement":false},"time":{"waitForSync":false},"kubeProxy":`
	for text, proxy := range map[string]string{
		"":                           `{"mode":"nftables"}`,
		"cni: {networkPolicy: true}": `{"mode":"nftables"}`,
		"kubeProxy: {mode: iptables, config: {conntrack: {min: '7'}, nodePortAddresses: primary}}": `{"mode":"iptables","config":{"conntrack":{"min":7},"nodePortAddresses":["primary"]}}`,
	} {
		if got := nodeJSON(t, flannel+text); !strings.HasSuffix(got, want+proxy+"}") {
			t.Errorf("got %s", got)
		}
	}
	if c, err := loadText(t, flannel+"kubeProxy: {mode: ipvs}"); err != nil || !strings.Contains(fmt.Sprint(c.Warnings), "deprecated") {
		t.Errorf("ipvs: got %v, or no warning", err)
	}
	config := func(fields string) string { return "kubeProxy: {config: {" + fields + "}}" }
	for text, want := range map[string]string{
		"cni: {provider: cilium}":                  "flannel holds no cilium",
		"cni: {kubeProxyReplacement: true}":        "flannel cannot replace",
		"kubeProxy: {mode: none}":                  "no Service would work",
		config("ipvs: {excludeCIDRs: a}"):          "must be a range",
		config("ipvs: {syncPeriod: 1ms}"):          "syncPeriod, 1ms",
		"kubeProxy: {mode: nft}":                   "must be nftables or iptables",
		config("conntrak: {}"):                     "did you mean conntrack?",
		config("conntrack: {min: many}"):           "conntrack.min: ",
		config("mode: iptables"):                   "set kubeProxy.mode",
		config("clusterCIDR: 10.0.0.0/8"):          "set network.podCIDRs",
		config("featureGates: {Nothing: true}"):    "no such feature gate",
		config("metricsBindAddress: ':10249'"):     "must be an IP address",
		config("nodePortAddresses: [192.0.2.1]"):   "must be a range",
		config("detectLocalMode: BridgeInterface"): "set detectLocal.bridgeInterface",
		config("nftables: {minSyncPeriod: 1m}"):    "syncPeriod, 30s",
		config("iptables: {masqueradeBit: 32}"):    "from 0 to 31",
	} {
		_, err := loadText(t, flannel+text)
		if wantInvalid(t, err, ":5: ", want); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("more than one fault: %v", err)
		}
	}
}
