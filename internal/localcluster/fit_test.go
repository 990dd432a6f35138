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
		"network: {nodeCIDRs: [192.0.2.0/24]}": "does not hold that address",
		"time: {servers: [192.0.2.1]}":         "time.waitForSync",
	} {
		settings, err := cluster.Load(disktest.WriteFile(t, "cluster.yaml", []byte("apiVersion: imgctl/v1\nkind: Cluster\nname: a\nprofile: cilium-kpr\n"+text)))
		if err != nil {
			t.Fatal(err)
		}
		if err := CheckFit(settings, vm.Config{Offline: true}); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}
