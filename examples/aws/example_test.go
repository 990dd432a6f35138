package aws_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// TestConfigsFitUserData takes the steps in docs/clouds.md.
func TestConfigsFitUserData(t *testing.T) {
	dir := t.TempDir()
	if err := cluster.Init(dir, "demo", "cilium-kpr"); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, cluster.FileName)
	if err := os.WriteFile(path, []byte(read(t, cluster.FileName)), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := cluster.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if len(c.Warnings) > 0 {
		t.Errorf("warnings: %v", c.Warnings)
	}
	secrets, err := cluster.OpenSecrets(path)
	if err != nil {
		t.Fatal(err)
	}
	limit, err := cluster.SizeLimit("aws")
	if err != nil {
		t.Fatal(err)
	}
	for _, selector := range []cluster.Selector{{Role: nodeconfig.ControlPlane}, {Pool: "autoscaled"}} {
		config, err := c.Ignition(secrets, selector)
		if err != nil || len(config) > limit {
			t.Errorf("%+v: %d bytes of %d, error %v", selector, len(config), limit, err)
		}
		t.Logf("%+v: %d bytes", selector, len(config))
	}
}

func TestFirewallFollowsTheTableOfPorts(t *testing.T) {
	docs := read(t, "../../docs/networking.md")
	open := map[string]bool{}
	for _, rule := range regexp.MustCompile(`protocol = "(tcp|udp)", port = (\d+)`).FindAllStringSubmatch(read(t, "firewall.tf"), -1) {
		port := rule[2] + "/" + rule[1]
		open[port] = true
		if !strings.Contains(docs, "\n| "+port+" |") {
			t.Errorf("the table lacks %s", port)
		}
	}
	for _, port := range []int{manifests.APIServerPort, nodeapi.Port} {
		if !open[strconv.Itoa(port)+"/tcp"] {
			t.Errorf("no rule opens %d", port)
		}
	}
	if !strings.Contains(docs, manifests.BalancerAddress) {
		t.Errorf("the docs lack %s", manifests.BalancerAddress)
	}
}
