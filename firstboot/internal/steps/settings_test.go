package steps

import (
	"encoding/base64"
	"encoding/json"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

func TestSettingsReachTheDiskAndTheNode(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		const ca = kube.PKIDir + "/oidc.crt"
		m.config.Name, m.config.MACs = "listed", []string{"52:54:00:00:00:99", "52:54:00:00:00:21"}
		m.config.Labels = map[string]string{"node-role.kubernetes.io/storage": "yes"}
		m.config.Components.APIServer.Files = []string{ca}
		m.secrets.Files = map[string][]byte{ca: []byte("hunter2")}
		m.mustBoot()

		node, err := m.node.describe()
		m.must(err)
		status, marks := m.status(), m.site.claimed
		if want := manifests.Revision(node); status.Revision != want || marks.Annotations[nodeapi.RevisionAnnotation] != want {
			t.Errorf("the status has %q and the Node %q, want %q", status.Revision, marks.Annotations, want)
		}
		if status.Name != "listed" || marks.Labels["node-role.kubernetes.io/storage"] != "yes" || node.Capacity.CPUs != 8 || len(node.BasePatches) == 0 {
			t.Errorf("name %q, labels %q, capacity %v, %d patches", status.Name, marks.Labels, node.Capacity, len(node.BasePatches))
		}
		if m.read(ca) != "hunter2" || m.said("hunter2") || m.said(base64.StdEncoding.EncodeToString(node.EncryptionKey)) {
			t.Errorf("%s holds %q; console %q", ca, m.read(ca), m.console)
		}
	})
}

func TestNewSlicesRestartContainerdOnce(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.config.Components.Kubelet.Config = map[string]json.RawMessage{"enforceNodeAllocatable": []byte(`["pods", "kube-reserved"]`)}
		m.mustBoot()
		reload := slices.Index(m.commands, "systemctl daemon-reload")
		if reload < 0 || m.commands[reload+1] != "systemctl restart containerd.service" || !strings.Contains(m.commands[reload+2], "preflight") ||
			slices.Contains(m.commands[reload+1:], "systemctl daemon-reload") {
			t.Errorf("ran %q", m.commands)
		}
		m.lease("192.0.2.99/24")
		if m.mustBoot(); m.ran("containerd") {
			t.Errorf("unchanged units led to %q", m.commands)
		}
	})
}

func TestEncryptionKeyIsPrivateAndNeverMadeAgain(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		if info, err := os.Stat(m.root.Path(encryptionKeyPath)); err != nil || info.Mode() != 0o600 || info.Size() != 32 {
			t.Fatalf("got %v, %v", info, err)
		}
		m.must(m.root.Remove(encryptionKeyPath))
		m.lease("192.0.2.99/24")
		if m.boot() == nil || !m.status().Stuck || !m.said("no other key can read") || m.root.Exists(encryptionKeyPath) || m.ran("kubeadm") {
			t.Errorf("status %+v", m.status())
		}
	})
}

func TestNodeWaitsForItsServingCertificate(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		m.must(m.root.Remove(servingCertPath))
		m.unapproved = true
		if m.boot() == nil || !m.said("waiting for the kubelet's serving certificate") {
			t.Errorf("console %q", m.console)
		}
	})
}

func TestSelfSignedKubeletIsNotWaitedFor(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.config.Components.Kubelet.Config = map[string]json.RawMessage{"serverTLSBootstrap": []byte("false")}
		m.mustBoot()
		m.must(m.root.Remove(servingCertPath))
		m.unapproved = true
		if m.mustBoot(); m.said("serving certificate") {
			t.Errorf("console %q", m.console)
		}
	})
}

func TestDeadCardsDoNotKeepANodeDown(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.config.MACs = []string{"52:54:00:00:00:21"}
		m.config.Interfaces = []nodeconfig.Interface{
			{Name: "bond0", Bond: &nodeconfig.Bond{Members: []string{"eno1", "52:54:00:00:01:21"}}},
			{Name: "storage", VLAN: &nodeconfig.VLAN{ID: 20, Parent: "bond0"}},
		}
		if m.mustBoot(); !m.said("going on without a link with the MAC address 52:54:00:00:01:21, for interface bond0") || m.said("storage") {
			t.Errorf("console %q", m.console)
		}
		m.ports = []host.Port{{Names: []string{"ens5"}, MAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}}}
		if m.mustBoot(); !m.said("the machine has ens5 02:00:00:00:00:01") {
			t.Errorf("console %q", m.console)
		}
	})
}

func TestSlowBondWithTheGatewayWins(t *testing.T) {
	simulate(t, func(_ *testing.T, m *machine) {
		m.config.Interfaces = []nodeconfig.Interface{
			{Name: "eno1", Addresses: prefixes("203.0.113.21/24")},
			{Name: "bond0", Bond: &nodeconfig.Bond{Members: []string{"eno1"}}, Addresses: prefixes("192.0.2.21/24")},
		}
		start := time.Now()
		m.links = func() []host.Link {
			links := []host.Link{link("203.0.113.21/24")}
			if time.Since(start) > 30*time.Second {
				links = append(links, host.Link{Name: "bond0", Addresses: prefixes("192.0.2.21/24"), Defaults: []host.DefaultRoute{{}}})
			}
			return links
		}
		m.mustBoot()
		m.wantAt("192.0.2.21")
	})
}
