package cluster

import (
	"fmt"
	"strings"
	"testing"
)

// wantWarnings checks that each text, after the head, loads with the given warning, or with none.
func wantWarnings(t *testing.T, cases map[string]string, beside ...string) {
	t.Helper()
	for text, want := range cases {
		c, err := loadText(t, head+text+"\n", beside...)
		if err != nil {
			t.Errorf("%s %s\ngot %v", text, beside, err)
		} else if got := fmt.Sprint(c.Warnings); !strings.Contains(got, want) || want == "" && len(c.Warnings) > 0 {
			t.Errorf("%s %s\ngot  %s\nwant %s", text, beside, got, want)
		}
	}
}

const dualStack = "podCIDRs: [10.244.0.0/16, 'fd00:1::/56'], serviceCIDRs: [10.96.0.0/12, 'fd00:2::/112']"

func TestSiteServersLieOutsideTheClustersRanges(t *testing.T) {
	wantOneFault(t, map[string]string{
		"proxy: {http: 'http://u:S3CRET@10.96.0.5:3128'}":                      "proxy.http: 10.96.0.5 lies in 10.96.0.0/12",
		"pools: {a: {proxy: {https: 'http://10.244.1.1'}}}":                    "pools.a.proxy.https: 10.244.1.1 lies in 10.244.0.0/16",
		"network: {" + dualStack + "}\nproxy: {http: 'http://[fd00:2::5]:80'}": "lies in fd00:2::/112",
		"time: {servers: [a.example.com, 10.100.0.1]}":                         "time.servers[1]: 10.100.0.1 lies in",
		"pools: {a: {interfaces: {name: a, nameservers: 10.96.0.10}}}":         "nameservers[0]: 10.96.0.10 lies in",
		"pools: {a: {interfaces: {name: a, dhcp: true, gateway: 10.244.0.1}}}": "gateway[0]: 10.244.0.1 lies in",
	})
	wantWarnings(t, map[string]string{
		"registries: {r: {mirrors: 'http://10.96.0.20:5000'}}":                "mirrors[0]: 10.96.0.20 lies in 10.96.0.0/12, so nodes reach it only if",
		"proxy: {http: 'http://127.0.0.1:3128'}\ntime: {servers: 10.112.0.1}": "",
	})
}

func TestNodeRangesMustHoldAnAddress(t *testing.T) {
	wantOneFault(t, map[string]string{
		"network: {nodeCIDRs: 127.0.0.0/8}":                                  "nodeCIDRs[0]: 127.0.0.0/8 is a loopback",
		"pools: {a: {network: {nodeCIDRs: 169.254.1.0/24}}}":                 "pools.a.network.nodeCIDRs[0]: ",
		"network: {nodeCIDRs: [192.0.2.0/24, '::1/128'], " + dualStack + "}": "nodeCIDRs[1]: ::1/128 is a loopback",
		"network: {nodeCIDRs: '2001:db8::/64'}":                              "no range of the cluster's IP family",
	})
	wantWarnings(t, map[string]string{
		"network: {nodeCIDRs: '2001:db8::/64', " + dualStack + "}": "",
		"network: {nodeCIDRs: ['2001:db8::/64', 192.0.2.0/24]}":    "",
		"network: {nodeCIDRs: [127.0.0.0/8, 192.0.2.0/24]}":        "is a loopback",
	})
}

func TestAPeerIsNotLoopback(t *testing.T) {
	for _, peer := range []string{"localhost", "LocalHost.", "localhost.localdomain", "a.localhost", "127.0.1.1", "169.254.0.9"} {
		wantOneFault(t, map[string]string{"controlPlane: {peers: [" + peer + "]}": "peers[0]: is a loopback or link-local host"})
	}
	wantWarnings(t, map[string]string{"controlPlane: {peers: notlocalhost.localdomain, endpoint: 'localhost:6443'}": ""})
}
