package steps

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/balancer"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
)

// treasures is what no move may change.
func (m *machine) treasures() [4]string {
	return [4]string{m.read(kube.PKIDir + "/ca.key"), m.read(kube.PKIDir + "/etcd/ca.key"), m.read(etcdData + "/wal"), m.read(encryptionKeyPath)}
}

// wantAt checks that everything names addrs, a list with commas.
func (m *machine) wantAt(addrs string) {
	m.t.Helper()
	got := map[string]string{
		"the status": strings.ReplaceAll(list(m.status().Addresses), " ", ""), "the control plane": m.controlPlaneAt,
		"the Node": m.nodeIPs, "Cilium": m.ciliumAt, "kubeadm's stored config": m.uploadedFor,
	}
	for _, path := range phaseFiles {
		got[path] = m.read(path)
	}
	for what, value := range got {
		if value != addrs {
			m.t.Errorf("%s has %q, want %q", what, value, addrs)
		}
	}
	if m.peerURL != "https://"+hostPort(addrs, 2380) || !strings.Contains(m.read(balancer.ServersPath), hostPort(addrs, 6443)) {
		m.t.Errorf("etcd's member is at %s, and the balancer has %s; want %s", m.peerURL, m.read(balancer.ServersPath), addrs)
	}
	if !m.node.hasServingCert() || m.node.moving() || !m.root.Exists(formedGate) {
		m.t.Errorf("unfinished: %+v", m.node.Store.Get())
	}
}

func TestNewAddressAtBoot(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		before := m.treasures()
		m.lease("198.51.100.7/24")
		m.mustBoot()
		m.wantAt("198.51.100.7")
		if m.treasures() != before || m.ran("helm") || m.ran("certs all") || m.said("error") || !m.said("moving the cluster from 192.0.2.21 to 198.51.100.7") {
			t.Errorf("console %q, commands %q", m.console, m.commands)
		}
		if m.mustBoot(); m.ran("kubeadm") || m.ran("crictl") {
			t.Errorf("the next reboot ran %q", m.commands)
		}
	})
}

func TestNewAddressWhileRunning(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		var before [4]string
		m.whenReady = func() bool {
			if m.said("moving the cluster") {
				return false
			}
			before = m.treasures()
			m.lease("192.0.2.99/24")
			return true
		}
		m.mustBoot()
		m.wantAt("192.0.2.99")
		if m.treasures() != before || !m.said("the node has lost 192.0.2.21") {
			t.Errorf("console %q", m.console)
		}
	})
}

func TestNewAddressDuringFirstBoot(t *testing.T) {
	for _, after := range []string{"images import", "phase certs", "phase etcd", "start kubelet", "phase upload-config", "helm install"} {
		simulate(t, func(_ *testing.T, m *machine) {
			m.links = func() []host.Link {
				if m.ran(after) {
					return []host.Link{link("192.0.2.99/24")}
				}
				return []host.Link{link("192.0.2.21/24")}
			}
			m.mustBoot()
			m.wantAt("192.0.2.99")
		})
	}
}

func TestPowerCutAtAnyMomentOfAMove(t *testing.T) {
	// After the cut, the machine has the address that it was moving to, or its first one again.
	for _, next := range []string{"192.0.2.99", "192.0.2.21"} {
		t.Run(next, func(t *testing.T) {
			t.Parallel()
			moment := 0
			for cut := true; cut && !t.Failed(); moment++ {
				simulate(t, func(t *testing.T, m *machine) {
					m.mustBoot()
					before := m.treasures()
					m.lease("192.0.2.99/24")
					// The looks at the links during the grace period are all alike.
					m.cutIn = int(moveGrace/time.Second) + moment
					if cut = errors.Is(m.boot(), errPowerCut); !cut {
						return
					}
					m.lease(next + "/24")
					m.mustBoot()
					m.wantAt(next)
					if m.treasures() != before || m.said("error") || t.Failed() {
						t.Errorf("moment %d: console %q", moment, m.console)
					}
				})
			}
			if moment < 50 {
				t.Errorf("the power was cut at only %d moments", moment)
			}
		})
	}
}

func TestAddressThatComesBackMovesNothing(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		start := time.Now()
		m.links = func() []host.Link {
			if time.Since(start) < moveGrace-5*time.Second {
				return []host.Link{link("203.0.113.21/24")}
			}
			return []host.Link{link("203.0.113.21/24 192.0.2.21/24")}
		}
		if m.mustBoot(); m.ran("kubeadm") || !m.said("unless that is back within 1m0s") {
			t.Errorf("console %q", m.console)
		}
	})
}

func TestClusterThatMustNotMove(t *testing.T) {
	for want, prepare := range map[string]func(*machine){
		"controlPlane.peers names that address": func(m *machine) { m.config.ControlPlane.Peers = []string{"192.0.2.21"} },
		"other control planes dial it there": func(m *machine) {
			m.whenReady = func() bool { m.otherControlPlane = true; return true }
		},
		"or else an IPv4 address from DHCP in network.nodeCIDRs": func(m *machine) { m.config.Network.NodeCIDRs = prefixes("192.0.2.0/26") },
		"no link has one": func(m *machine) { m.config.ControlPlane.VIP = netip.MustParseAddr("192.0.2.99") },
	} {
		simulate(t, func(t *testing.T, m *machine) {
			prepare(m)
			m.mustBoot()
			m.lease("192.0.2.99/24")
			if m.boot() == nil || m.ran("kubeadm") || !m.said("192.0.2.21, which the cluster knows this node by") || !m.said(want) {
				t.Errorf("want %q, got %q", want, m.console[:5])
			}
			m.lease("192.0.2.21/24")
			m.mustBoot()
			m.wantAt("192.0.2.21")
		})
	}
}

func TestFamilies(t *testing.T) {
	for name, tc := range map[string]struct{ pods, services, first, second string }{
		"dual stack": {"10.244.0.0/16 fd00:1::/56", "10.96.0.0/12 fd00:2::/108", "192.0.2.21,2001:db8::21", "192.0.2.21,2001:db8:1::21"},
		"IPv6 only":  {"fd00:1::/56", "fd00:2::/108", "2001:db8::21", "2001:db8:1::21"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, m *machine) {
				m.config.Network.PodCIDRs, m.config.Network.ServiceCIDRs = prefixes(tc.pods), prefixes(tc.services)
				m.lease("192.0.2.21/24 2001:db8::21/64")
				m.mustBoot()
				m.wantAt(tc.first)
				m.lease("192.0.2.21/24 192.0.2.22/24 2001:db8:1::21/64")
				m.mustBoot()
				m.wantAt(tc.second)
				if m.read("/proc/sys/net/ipv6/conf/all/forwarding") != "1\n" {
					t.Error("IPv6 is not forwarded")
				}
			})
		})
	}
}

func TestMoveWaitsForTheClock(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		m.config.Time.WaitForSync = true
		m.lease("192.0.2.99/24")
		if m.boot() == nil || m.ran("kubeadm") || !m.said("to set the clock") {
			t.Errorf("ran %q", m.commands)
		}
	})
}
