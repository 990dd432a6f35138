package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/pki"
)

func TestApplyGrowsAClusterOnceOldConfigsAreWithdrawn(t *testing.T) {
	s := newFakeSite(t, "controlPlane: {peers: [cp3.lab.test, cp1.lab.test, cp2.lab.test]}\n")
	s.member("cp1", pki.ControlPlane)
	s.run(0, "apply --dry-run", "Dry run", "cp1 is skipped: its release")
	s.run(exitInvalid, "apply", "second cluster", "--old-configs-withdrawn")
	s.expectOrders()
	s.run(0, "apply --old-configs-withdrawn", "imgctl ignition")
	s.run(0, "apply", "already")
	s.writeFile("controlPlane: {discovery: {dns: all.lab.test, count: 3}}\n")
	s.run(0, "apply --old-configs-withdrawn")
	s.expectOrders("cp1 peers [cp1.lab.test cp2.lab.test cp3.lab.test] { 0}", "cp1 peers [] {all.lab.test 3}")
}

const proxied = threePeers + "proxy: {http: 'http://proxy.lab.test:3128'}\n"

func TestApplyGoesInOrderAndThenHasNothingToDo(t *testing.T) {
	s, _ := newRunningCluster(t, threePeers)
	s.writeFile(proxied)
	s.run(0, "apply --dry-run", "cp1: revision", "w1: revision", "+ http: http://proxy.lab.test:3128", "restarts: containerd.service")
	s.expectOrders()
	s.set(func() { s.mute = true })
	s.run(0, "apply", "4 of 4 nodes changed")
	s.expectOrders("cp2 settings", "cp3 settings", "cp1 settings", "w1 settings", "cp1 addons",
		"cp1 kube-proxy-rules", "cp2 kube-proxy-rules", "cp3 kube-proxy-rules", "w1 kube-proxy-rules", "current")
	s.set(func() { s.turn = "another" })
	s.run(0, "apply", "No node's settings need to change")
	s.expectOrders()
}

func TestApplyStopsAtANodeThatGivesUpAndResumes(t *testing.T) {
	s, m := newRunningCluster(t, threePeers+"pools: {edge: {}}\n")
	s.set(func() { m["w1"].status.Pool, m["w1"].givesUp = "edge", nodeapi.ChangeSettings })
	s.writeFile(proxied + "pools: {edge: {labels: {example.net/a: b}}}\n")
	s.run(1, "apply", "w1 gave up the change (settings): the kubelet does not start", "ready again")
	s.expectOrders("cp2 settings", "cp3 settings", "cp1 settings", "mark w1 map[example.net/a:b]", "w1 settings", "mark w1 map[]")
	s.run(0, "status", "w1: the last change (settings) failed")
	s.set(func() { m["w1"].givesUp = "" })
	s.run(0, "apply")
	s.expectOrders("mark w1 map[example.net/a:b]", "w1 settings", "cp1 addons",
		"cp1 kube-proxy-rules", "cp2 kube-proxy-rules", "cp3 kube-proxy-rules", "w1 kube-proxy-rules", "current")
}

func TestANodeThatIsMerelySlowKeepsItsNewLabels(t *testing.T) {
	s, m := newRunningCluster(t, threePeers+"pools: {edge: {}}\n")
	s.set(func() { m["w1"].status.Pool, m["w1"].dawdles = "edge", true })
	s.writeFile(threePeers + "pools: {edge: {labels: {example.net/a: b}}}\n")
	s.run(1, "apply --timeout 2s", "carries on by itself")
	s.expectOrders("mark w1 map[example.net/a:b]", "w1 settings")
}

func TestApplyRefusesAndSkips(t *testing.T) {
	s, m := newRunningCluster(t, threePeers)
	s.writeFile(threePeers + "network: {dnsDomain: other.local}\n")
	s.run(exitInvalid, "apply", "network.dnsDomain", "new cluster")
	s.writeFile(threePeers + "nodeName: fqdn\n")
	s.set(func() { m["w1"].status.Pool = "gone" })
	s.run(0, "apply --dry-run", "cp1 keeps its nodeName", "reinstall", "w1 is skipped")
	s.writeFile(proxied)
	m["cp3"].powerOff()
	s.run(1, "apply --health-timeout 50ms", "cp3 is skipped", "etcd needs 2 of its 3 voters")
	s.set(func() { m["cp2"].status.Slots.ControlPlane = "next" })
	s.run(1, "apply", "half done on cp2")
	s.expectOrders()
}

func TestApplyNamesSecretsWithoutShowingThem(t *testing.T) {
	s, _ := newRunningCluster(t, threePeers)
	s.writeFile(threePeers + "registries: {cache.lab.test: {credentialsFile: secrets/cache}}\n")
	for _, step := range []string{"added", "changed"} {
		s.must(os.WriteFile("secrets/cache", []byte("me:hunter2"+step+"\n"), 0o600))
		if stdout, stderr := s.run(0, "apply", step+": registry login cache.lab.test", "4 of 4"); strings.Contains(stdout+stderr, "hunter2") {
			t.Errorf("the password is in:\n%s%s", stdout, stderr)
		}
	}
}

func TestApplyClearsKubeProxysRulesAfterTheAddons(t *testing.T) {
	s, m := newRunningCluster(t, threePeers)
	s.set(func() {
		for _, machine := range m {
			machine.settings.Config.KubeProxy.Mode = "nftables"
		}
	})
	s.run(0, "apply")
	s.expectOrders("cp2 settings", "cp3 settings", "cp1 settings", "w1 settings", "cp1 addons",
		"cp1 kube-proxy-rules", "cp2 kube-proxy-rules", "cp3 kube-proxy-rules", "w1 kube-proxy-rules", "current")
}
