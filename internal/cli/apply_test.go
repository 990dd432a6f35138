package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/pki"
)

func TestApplyGrowsAClusterOnceOldConfigsAreWithdrawn(t *testing.T) {
	s := newFakeSite(t, "controlPlane: {peers: [cp3.lab.test, cp1.lab.test, cp2.lab.test]}\n")
	s.member("cp1", pki.ControlPlane)
	s.run(0, "apply --dry-run", "Dry run", "nothing but the peer list")
	s.run(exitInvalid, "apply", "second cluster", "--old-configs-withdrawn")
	s.expectOrders()
	s.run(0, "apply --old-configs-withdrawn", "imgctl ignition")
	s.run(0, "apply", "already")
	s.writeFile("controlPlane: {discovery: {dns: all.lab.test, count: 3}}\n")
	s.run(0, "apply --old-configs-withdrawn")
	s.expectOrders("cp1 peers [cp1.lab.test cp2.lab.test cp3.lab.test] { 0}", "cp1 peers [] {all.lab.test 3}")
}

func TestApplyComparesRevisionsAsRenderGivesThem(t *testing.T) {
	s, cp1, _, cp3, _ := newFakeCluster(t)
	t.Setenv("IMGCTL_CACHE", t.TempDir())
	revision := regexp.MustCompile(`revision (\w+)`).FindStringSubmatch(expectExit(t, 0, renderCall))[1]
	s.set(func() { cp1.status.Revision = revision })
	cp3.powerOff()
	stdout, _ := s.run(0, "apply --dry-run", "cp2 has revision r1, and the file gives "+revision, "w1 has revision r1", "cp3 was not compared", "imgctl node reset")
	if strings.Contains(stdout, "cp1 has") {
		t.Errorf("got %s", stdout)
	}
}
