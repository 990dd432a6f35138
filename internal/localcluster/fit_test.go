package localcluster

import (
	"strings"
	"testing"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/vm"
)

func TestSettingsOfAnotherSiteAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "",
		"controlPlane: {peers: [10.0.2.15]}":   "",
		"network: {nodeCIDRs: [10.0.2.0/24]}":  "",
		"controlPlane: {peers: [192.0.2.21]}":  "names another machine",
		"network: {nodeCIDRs: [192.0.2.0/24]}": "does not hold 10.0.2.15",
		"time: {servers: [192.0.2.1]}":         "time.waitForSync",
	} {
		wantFit(t, Shape{ControlPlanes: 1}, text, want)
	}
}

func TestSettingsMustNameEveryControlPlane(t *testing.T) {
	const peers = "controlPlane:\n  peers: [10.0.2.17, 10.0.2.15, 10.0.2.16]\n"
	for text, want := range map[string]string{
		peers:                                "",
		"":                                   "must be [10.0.2.15, 10.0.2.16, 10.0.2.17]",
		"controlPlane: {peers: [10.0.2.15]}": "must be [",
		"controlPlane: {peers: [10.0.2.15, 10.0.2.16, 10.0.2.18]}":        "names another machine",
		"controlPlane: {discovery: {dns: cp.example.com, count: 3}}":      "controlPlane.discovery",
		peers + "  bootstrap: manual":                                     "waits for an operator",
		peers + "  nodeAccess: endpoint\n  endpoint: api.example.com:443": "not among them",
		peers + "network: {nodeCIDRs: [10.0.2.15/32, 10.0.2.16/31]}":      "does not hold 10.0.2.18",
	} {
		wantFit(t, Shape{ControlPlanes: 3, Workers: 1}, text, want)
	}
}

func wantFit(t *testing.T, shape Shape, text, want string) {
	t.Helper()
	settings, err := cluster.Load(disktest.WriteFile(t, "cluster.yaml", []byte("apiVersion: imgctl/v1\nkind: Cluster\nname: a\nprofile: cilium-kpr\n"+text)))
	if err != nil {
		t.Fatal(err)
	}
	if err := NewPlan(shape, vm.Config{Offline: true}).CheckFit(settings); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%q: error %v, want %q", text, err, want)
	}
}
