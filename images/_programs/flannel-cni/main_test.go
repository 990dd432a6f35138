package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	ipv4Lease = "FLANNEL_NETWORK=10.244.0.0/16\nFLANNEL_SUBNET=10.244.3.1/24\n"
	ipv6Lease = "FLANNEL_IPV6_NETWORK=fd00::/56\nFLANNEL_IPV6_SUBNET=fd00:0:0:3::1/64\n"
	settings  = "FLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n"
	input     = `{"cniVersion": "1.0.0", "name": "cbr0", "type": "flannel", "prevResult": {"ips": []}, "delegate": {"hairpinMode": true}}`
)

func TestPlugin(t *testing.T) {
	for name, c := range map[string]struct {
		command, lease, bridge string
		status                 int
		want                   []string
	}{
		"IPv4": {"ADD", ipv4Lease + settings, "cat", 0, []string{
			`"type":"bridge"`, `"name":"cbr0"`, `"mtu":1450`, `"ipMasq":false`, `"hairpinMode":true`, `"ranges":[[{"subnet":"10.244.3.0/24"}]]`,
		}},
		"both families": {"ADD", ipv4Lease + ipv6Lease + settings, "cat", 0, []string{
			`{"subnet":"10.244.3.0/24"}],[{"subnet":"fd00:0:0:3::/64"}`, `"routes":[{"dst":"10.244.0.0/16"},{"dst":"fd00::/56"}]`,
		}},
		"flanneld does not masquerade": {"ADD", ipv6Lease + "FLANNEL_MTU=1430\nFLANNEL_IPMASQ=false\n", "cat", 0, []string{`"ipMasq":true`}},
		"check":                        {"CHECK", ipv4Lease + settings, "cat", 0, []string{`"prevResult":{"ips":[]}`}},
		"version":                      {"VERSION", "", "echo $CNI_COMMAND", 0, []string{"VERSION"}},
		"add before the lease":         {"ADD", "", "cat", 1, []string{`"code":11`, "no subnet yet"}},
		"delete after a boot":          {"DEL", "", "exit 1", 0, nil},
		"damaged lease":                {"ADD", settings, "cat", 1, []string{`"code":7`, "is damaged"}},
		"the bridge fails":             {"DEL", ipv4Lease + settings, "echo why; exit 1", 1, []string{"why\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("CNI_COMMAND", c.command)
			t.Setenv("CNI_PATH", dir)
			files := map[string]string{"bridge": "#!/bin/sh\n" + c.bridge}
			if c.lease != "" {
				files["lease"] = c.lease
			}
			for name, text := range files {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			var out strings.Builder
			if status := run(filepath.Join(dir, "lease"), strings.NewReader(input), &out); status != c.status {
				t.Errorf("status %d: %s", status, &out)
			}
			for _, want := range c.want {
				if !strings.Contains(out.String(), want) {
					t.Errorf("%s lacks %s", &out, want)
				}
			}
		})
	}
}
