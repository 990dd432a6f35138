package cluster

import (
	"reflect"
	"strings"
	"testing"
)

const layered = `network: {nodeCIDRs: 192.0.2.0/24}
time: {servers: ntp.example.com}
cloudProvider: external
state: {size: 50GiB}
registries: {a.example: {mirrors: "https://m1"}, b.example: {mirrors: "https://m2"}}
components: {kubelet: {args: {v: 1}, config: {maxPods: 50, kubeReserved: {cpu: 1, memory: 1Gi}}}}
pools:
  big:
    labels: {tier: a, zone: z, node-role.kubernetes.io/big: }
    taints: ["k=a:NoSchedule", "j:NoExecute"]
    network: {nodeCIDRs: 198.51.100.0/24}
    nodeName: fqdn
    components: {kubelet: {config: {kubeReserved: {memory: 2Gi}}}}
nodes:
  - name: W1
    role: worker
    pool: big
    macs: 52-54-00-AB-00-01
    labels: {tier: b}
    taints: k=b:NoSchedule
    cloudProvider: none
    time: {servers: []}
    state: {size: all}
    registries: {a.example: {}}
    components: {kubelet: {args: {--v: 4}}}
`

func TestNodesOverridePoolsWhichOverrideTheCluster(t *testing.T) {
	n := resolved(t, Selector{Node: "w1"}, layered)
	wantJSON(t, []any{n.Role, n.Name, n.MACs, n.NodeName, n.Network.NodeCIDRs, n.CloudProvider, n.Time, n.State},
		`["worker","w1",["52:54:00:ab:00:01"],"fqdn",["198.51.100.0/24"],"",{"waitForSync":false},{}]`)
	wantJSON(t, []any{n.Labels, n.Taints}, `[{"node-role.kubernetes.io/big":"","tier":"b","zone":"z"},`+
		`[{"key":"j","effect":"NoExecute"},{"key":"k","value":"b","effect":"NoSchedule"}]]`)
	wantJSON(t, n.Components.Kubelet, `{"args":{"v":["4"]},"config":{"kubeReserved":{"cpu":"1","memory":"2Gi"},"maxPods":50}}`)
	wantJSON(t, n.Registries, `{"a.example":{},"b.example":{"mirrors":["https://m2"]}}`)

	p := resolved(t, Selector{Pool: "big"}, layered)
	wantJSON(t, []any{p.Role, p.Labels["tier"], p.CloudProvider, p.State, p.Time.WaitForSync}, `["worker","a","external",{"size":53687091200},true]`)
	c := resolved(t, anyControlPlane, layered)
	wantJSON(t, []any{c.Labels, c.Components.Kubelet.Config["kubeReserved"]}, `[null,{"cpu":"1","memory":"1Gi"}]`)
}

func TestSelectorsThatPickNothing(t *testing.T) {
	c, err := loadText(t, head+layered)
	if err != nil {
		t.Fatal(err)
	}
	for s, want := range map[Selector]string{
		{}: "is not a role", {Pool: "bog"}: "did you mean big?", {Node: "cp"}: "or use w1", {Node: "w1", Pool: "big"}: "the node alone",
	} {
		_, err := c.Resolve(s)
		wantInvalid(t, err, want)
	}
}

func TestOneAddressIsChosenAmongSeveralLinks(t *testing.T) {
	const links = `nodes:
  - name: cp1
    role: control-plane
    interfaces:
      - {name: eno1, addresses: 203.0.113.21/24, gateway: 203.0.113.1}
      - {name: eno2, addresses: 192.0.2.21/24}
`
	wantJSON(t, resolved(t, anyControlPlane, links).ControlPlane.Peers, `["203.0.113.21"]`)
	wantJSON(t, resolved(t, anyControlPlane, links+"network: {nodeCIDRs: 192.0.2.0/24}").ControlPlane.Peers, `["192.0.2.21"]`)
	wantOneFault(t, map[string]string{
		links + "network: {nodeCIDRs: [192.0.2.0/24, 203.0.113.0/24]}":                                          ":8: nodes[0].interfaces: the node's address could be",
		links + "network: {nodeCIDRs: 198.51.100.0/24}":                                                         "no IPv4 address, or none in network.nodeCIDRs",
		links + "controlPlane: {vip: {address: 192.0.2.21}}":                                                    "is controlPlane.vip.address",
		links + "controlPlane: {peers: 203.0.113.22}":                                                           "is not in controlPlane.peers",
		links + "  - {name: cp2, role: control-plane}\ncontrolPlane: {}":                                        `"cp2" has no static address`,
		links + "network: {podCIDRs: [10.244.0.0/16, 'fd00::/56'], serviceCIDRs: [10.96.0.0/12, 'fd01::/112']}": "no IPv6 address",
	})
}

func TestRangesThatClash(t *testing.T) {
	wantOneFault(t, map[string]string{
		"network: {nodeCIDRs: 10.0.4.0/22, podCIDRs: 10.0.0.0/12}":                          "10.0.4.0/22 overlaps 10.0.0.0/12",
		"pools: {a: {network: {nodeCIDRs: 10.96.0.0/24}}}":                                  "pools.a.network.nodeCIDRs[0]: 10.96.0.0/24 overlaps",
		"pools: {a: {network: {}}}\nnetwork: {podMaskSize: {ipv4: 32}}":                     ":6: network.podMaskSize.ipv4: must be from 16 to 28",
		"network: {podCIDRs: 11.0.0.0/8, podMaskSize: {ipv4: 26}}":                          "from /10 to /26, or change network.podMaskSize",
		"network: {podCIDRs: 10.244.0.0/23}\ncontrolPlane: {peers: [a, b, c]}":              "for only 2 of the 3 nodes",
		"network: {nodeCIDRs: 192.0.2.0/24}\ncontrolPlane: {peers: [192.0.2.1, 192.0.3.1]}": "peers[1]: 192.0.3.1 lies outside",
		"controlPlane: {peers: '2001:db8::1'}":                                              "an IP family that the cluster lacks",
		"controlPlane: {peers: [a, A]}":                                                     "repeats entry 0",
		"controlPlane: {vip: {address: 192.0.2.9}}":                                         "needs controlPlane.peers",
		"controlPlane: {peers: 192.0.2.9, vip: {address: 192.0.2.9}}":                       "is also in controlPlane.peers",
		"controlPlane: {vip: {address: 192.0.2.9/24}}":                                      "with no mask",
	})
}

func TestFaultsOfNodesAndPools(t *testing.T) {
	const a, b = "{name: a, role: worker, ", "{name: b, role: worker, "
	wantOneFault(t, map[string]string{
		"nodes: {name: localhost.localdomain, role: worker}": "other than localhost",
		"nodes: {name: a_b, role: worker}":                   "must be a DNS name",
		"nodes: {name: a, role: master}":                     "nodes[0].role: must be control-plane or worker",
		"nodes: [" + a + "}, {name: A, role: worker}]":       "the name a is also that of nodes[0].name",
		"nodes: " + a + "pool: x}":                           `no pool "x"`,
		"nodes: " + a + "macs: '01:00:5e:00:00:01'}":         "one link's MAC address",
		"nodes: [" + a + "macs: '52:54:00:00:00:0a'}, " + b + "interfaces: {name: e, mac: 5254.0000.000A}}]": "is also that of",
		"nodes: [" + a + "interfaces: &i {name: e, addresses: 192.0.2.5/24}}, " + b + "interfaces: *i}]":     "192.0.2.5 is also that of",
		"nodes: " + a + "interfaces: {name: e, addresses: 192.0.2.5/24}}\ncontrolPlane: {peers: 192.0.2.5}":  "the worker's address",
		"pools: {a: {interfaces: {name: e, addresses: 192.0.2.5/24}}}":                                       "every machine of the pool",
		"pools: {A: {}}":                                         "a pool's name",
		"pools: {a: {labels: {a b: c}}}":                         "the key must be",
		"pools: {a: {labels: {a: c/d}}}":                         "the value must be",
		"pools: {a: {labels: {kubernetes.io/hostname: c}}}":      "is set by Kubernetes",
		"pools: {a: {taints: a=b}}":                              "KEY=VALUE:EFFECT",
		"pools: {a: {taints: ['a=b:NoExecute', 'a:NoExecute']}}": "repeats",
		"pools: {a: {network: {podCIDRs: 10.0.0.0/16}}}":         "unknown key",
		"pools: {a: {time: {servers: 'a b'}}}":                   "pools.a.time.servers[0]",
		"pools: {a: {cloudProvider: aws}}":                       "none or external",
		"state: {size: 1GiB}":                                    "4GiB or more",
		"state: {size: 100GB}":                                   "such as 6GiB, or all",
	})
}

func TestFaultsOfInterfaces(t *testing.T) {
	cases := map[string]string{}
	for links, want := range map[string]string{
		"{name: 'e*'}":                                                        "must be a link's name",
		"{name: e}, {name: e}":                                                "already used by",
		"{name: e, mac: 12}":                                                  "MAC address",
		"{name: e, mtu: 100}":                                                 "from 1280",
		"{name: b, bond: {mode: lacp, members: e}}":                           "must be 802.3ad or",
		"{name: b, bond: {mode: 802.3ad}}":                                    "members: missing",
		"{name: e}, {name: b, bond: {mode: 802.3ad, members: e}}":             "already used by",
		"{name: v, vlan: {id: 2, parent: e}}":                                 "among these interfaces",
		"{name: e}, {name: v, vlan: {id: 4095, parent: e}}":                   "from 1 to 4094",
		"{name: e}, {name: v, mtu: 9000, vlan: {id: 2, parent: e}}":           "set mtu on the parent",
		"{name: e, addresses: 192.0.2.5}":                                     "ADDRESS/BITS",
		"{name: e, addresses: 192.0.2.0/24}":                                  "network or broadcast",
		"{name: e, addresses: 10.0.0.5/8}":                                    "the cluster uses itself",
		"{name: e, addresses: 192.0.2.5/24, gateway: 192.0.3.1}":              "none of the link's ranges",
		"{name: e, addresses: 192.0.2.5/24, gateway: [192.0.2.1, 192.0.2.2]}": "second gateway",
		"{name: e, nameservers: dns.example.com}":                             "one IP address",
	} {
		cases["nodes: {name: a, role: worker, interfaces: ["+links+"]}"] = want
	}
	wantOneFault(t, cases)
}

func TestBondsAndVLANsResolve(t *testing.T) {
	wantJSON(t, resolved(t, Selector{Node: "cp1"}, strings.SplitN(contents(t, fullFile), "\n", 5)[4]).Interfaces,
		`[{"name":"bond0","bond":{"mode":"active-backup","members":["52:54:00:07:00:01","52:54:00:07:00:02"]},"mtu":9000},`+
			`{"name":"site","vlan":{"id":7,"parent":"bond0"},"addresses":["198.51.100.7/24"],"gateways":["198.51.100.1"],"nameservers":["198.51.100.1"]}]`)
}

func TestAddingANodeChangesNoOtherConfig(t *testing.T) {
	const added = "  - {name: w2, role: worker, network: {nodeCIDRs: 203.0.113.0/24}, interfaces: {name: e, addresses: 203.0.113.9/24}}\n"
	const before = "proxy: {http: 'http://p'}\n" + layered
	for _, s := range []Selector{anyControlPlane, {Pool: "big"}, {Node: "w1"}} {
		if a, b := resolved(t, s, before), resolved(t, s, before+added); !reflect.DeepEqual(a, b) {
			t.Errorf("%+v became %+v", a, b)
		}
	}
}
