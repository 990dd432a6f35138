//go:build e2e

package netns

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/test/netns/internal/kubeapi"
)

func TestWorkersThatVanishAndComeBack(t *testing.T) {
	s := newSite(t, onePeer+"pools: {spot: {removeAfter: 5m}}\n")
	cp1, kept := s.controlPlane(t, 1), s.worker(t, 1)
	cp1.pods += ",kube-controller-manager"
	spot := s.add(t, "spot", 22, s.imgctl(t, "ignition", "--pool", "spot"))
	// The cluster file takes nothing so short.
	config, err := nodeconfig.Parse(readFile(t, spot.path(nodeconfig.Path)))
	must(t, err)
	if config.RemoveAfter != 5*time.Minute {
		t.Fatalf("removeAfter is %s", config.RemoveAfter)
	}
	config.RemoveAfter = time.Second
	hasty, err := json.Marshal(config)
	must(t, err)
	writeFile(t, spot.path(nodeconfig.Path), hasty, 0o644)
	bringUp(t, cp1, kept, spot)
	before := writeWitness(t, cp1)

	kept.powerOff(t)
	spot.powerOff(t)
	cp1.await(t, "removed spot, which has been gone")
	wantGone(t, cp1, spot)
	if report := s.status(t); len(report.Nodes) != 2 || report.Nodes[1].Name != kept.name {
		t.Errorf("want only %s and %s in %+v", cp1.name, kept.name, report)
	}

	kept.address = netip.MustParseAddr("192.0.2.99")
	boot(t, kept, spot)
	cp1.await(t, `(?s:removed spot.*admitted spot)`)
	awaitReady(t, kept)
	before.wantReady(t, cp1, kept, spot)
	if node := get[kubeapi.Node](t, cp1.api(t), kubeapi.NodesPath+"/"+kept.name); node.Status.Addresses[0].Address != kept.address.String() {
		t.Errorf("the Node has not moved: %+v", node)
	}
	if strings.Contains(spot.said(), "error:") {
		t.Errorf("%s has not come back without an error", spot.name)
	}
}
