//go:build e2e

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	kubeProxyImage labImage = "kube-proxy"

	greeter = `variant: fcos
version: 1.6.0
storage: {files: [{path: /etc/issue.net, overwrite: true, contents: {inline: applied}}]}
systemd:
  units:
    - name: greeter.service
      enabled: true
      contents: |
        [Service]
        ExecStart=/usr/bin/sleep infinity
        [Install]
        WantedBy=multi-user.target
`
	// nft warns of iptables' tables.
	countServiceRules = "{ iptables-save; nft list ruleset 2>/dev/null; } | grep -c -E 'KUBE-SERVICES|table ip kube-proxy' || true"
)

func TestApplyButaneAndLeaveKubeProxy(t *testing.T) {
	if !isolated() {
		kubeProxyImage.buildOn(t, "cilium", "qcow2", "")
		qemu(t)
		runIsolated(t)
		return
	}
	l := bootLab(t, 0, kubeProxyImage)
	node := l.Members[0]
	shipped := l.shell(node, "cat /etc/issue.net")

	l.stage("a Butane file and unit come", func() {
		must(t, os.WriteFile(filepath.Join(filepath.Dir(l.clusterFile), "greeter.bu"), []byte(greeter), 0o644))
		l.edit(`\z`, "butane: [greeter.bu]\n")
		l.order("apply")
		wantText(t, l.shell(node, "systemctl is-active greeter && systemctl is-enabled greeter && cat /etc/issue.net"), "active", "enabled", "applied")
		if l.shell(node, countServiceRules) == "0" {
			t.Error("kube-proxy has written no rules")
		}
	})

	l.stage("they go, and Cilium replaces kube-proxy", func() {
		l.edit(`(?m)^butane: .*\n\z`, "cni: {kubeProxyReplacement: true}\n")
		l.order("apply", "--timeout", "2h")
		if got := l.shell(node, "cat /etc/issue.net"); got != shipped {
			t.Errorf("the file holds %q, want the image's %q", got, shipped)
		}
		l.shell(node, "! systemctl is-active greeter && ! systemctl cat greeter")
		if sets := l.shell(node, "kubectl get daemonsets --all-namespaces -o name"); strings.Contains(sets, "kube-proxy") {
			t.Errorf("the DaemonSets are %q", sets)
		}
		if rules := l.shell(node, countServiceRules); rules != "0" {
			t.Errorf("%s of kube-proxy's rules are left", rules)
		}
		if failed := l.shell(node, "systemctl --failed --no-legend"); failed != "" {
			t.Errorf("failed units:\n%s", failed)
		}
		kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
		must(t, os.WriteFile(kubeconfig, l.kubeconfig, 0o600))
		imgctl(t, "check", "--kubeconfig", kubeconfig, "--timeout", "2h")
		// Only Cilium's programs on the host's root cgroup now lead the host's own sockets to a Service.
		const viaService = "kubectl --server https://$(kubectl get service kubernetes -o 'jsonpath={.spec.clusterIP}') --request-timeout 1m get --raw /readyz"
		wantText(t, l.shell(node, viaService), "ok")
	})
}
