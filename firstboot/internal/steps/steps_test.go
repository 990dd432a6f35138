package steps

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/initrd"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// simulate runs a test on a new machine, in simulated time.
func simulate(t *testing.T, test func(*testing.T, *machine)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newMachine(t)) })
}

func TestControllersFollowTheAPIServerOnlyAtFirstBoot(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		if !m.ran("control-plane controller-manager") || !m.ran("control-plane scheduler") {
			t.Errorf("ran %q", m.commands)
		}
		// An earlier release kept no record of them.
		m.must(m.node.Store.Update(func(s *state.State) { s.Done = without(s.Done, "kubeadm/controller-manager", "kubeadm/scheduler") }))
		if m.mustBoot(); m.ran("kubeadm") {
			t.Errorf("the reboot ran %q", m.commands)
		}
	})
}

func TestRebootRunsNeitherKubeadmNorHelm(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		first := m.status()
		if !first.Ready || first.Name != "cp1" || first.ClusterID == "" || !m.said("[7/9] kubeadm: control-plane") {
			t.Fatalf("status %+v, console %q", first, m.console)
		}
		if m.ran("bootstrap-token") || m.ran("kube-proxy") || !m.ran("io.cri-containerd.pinned=pinned") {
			t.Errorf("ran %q", m.commands)
		}
		if m.root.Exists(foundingGate) || !m.root.Exists(formedGate) {
			t.Error("the kubelet is not set to start on later boots")
		}
		if m.read(etcdState) != "existing" {
			t.Error("without its data, etcd would found a cluster")
		}

		m.hostname = func() string { return "other" }
		m.mustBoot()
		if m.ran("kubeadm") || m.ran("helm") || m.ran("import") {
			t.Errorf("the reboot ran %q", m.commands)
		}
		if again := m.status(); again.Name != "cp1" || again.MachineID != first.MachineID || again.ClusterID != first.ClusterID {
			t.Errorf("the node was %+v and is %+v", first, again)
		}
	})
}

func TestImagesWaitForContainerd(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		m.must(m.root.Remove(containerdSocket))
		m.commands = nil
		if err := m.node.images(t.Context()); err == nil || !m.said("waiting for containerd") || m.ran("ctr") {
			t.Errorf("error %v, ran %q", err, m.commands)
		}
	})
}

func TestPowerCutAtAnyMoment(t *testing.T) {
	moment := 0
	for cut := true; cut; moment++ {
		simulate(t, func(t *testing.T, m *machine) {
			m.cutIn = moment
			if cut = errors.Is(m.boot(), errPowerCut); !cut {
				return
			}
			before, ca, data := m.node.Store.Get(), m.read(kube.PKIDir+"/ca.crt"), m.read(etcdData+"/wal")
			key := m.read(encryptionKeyPath)
			if m.ran("kubeadm") && before.Cluster == nil {
				t.Errorf("moment %d: kubeadm ran before the cluster was recorded", moment)
			}
			m.mustBoot()
			after := m.node.Store.Get()
			if m.said("error") {
				t.Errorf("moment %d: resuming failed at first: %q", moment, m.console)
			}
			if before.Cluster != nil && *before.Cluster != *after.Cluster {
				t.Errorf("moment %d: cluster %v became %v", moment, before.Cluster, after.Cluster)
			}
			if m.read(etcdState) != "existing" {
				t.Errorf("moment %d: etcd could still found a cluster", moment)
			}
			if key != "" && m.read(encryptionKeyPath) != key {
				t.Errorf("moment %d: the encryption key was made again", moment)
			}
			if before.IsDone(formed) && (m.read(kube.PKIDir+"/ca.crt") != ca || m.read(etcdData+"/wal") != data) {
				t.Errorf("moment %d: a formed cluster lost its CA or its data", moment)
			}
		})
	}
	if moment < 50 {
		t.Errorf("the power was cut at only %d moments", moment)
	}
}

func TestKubeletKeyEmptiedLaterIsRemoved(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.mustBoot()
		m.put(kubeletDir+"/pki/kubelet-client-current.pem", "")
		m.mustBoot()
		if !m.said("removing the damaged") || m.ran("kubeadm") {
			t.Errorf("console %q, commands %q", m.console, m.commands)
		}
	})
}

func TestRefusals(t *testing.T) {
	for name, tc := range map[string]struct {
		formed bool
		change func(*machine)
		want   string
		stuck  bool
	}{
		"no cilium":     {false, func(m *machine) { delete(m.image.Containers, "cilium") }, "holds no cilium container", true},
		"another peer":  {false, func(m *machine) { m.config.ControlPlane.Peers = []string{"192.0.2.22"} }, "192.0.2.21", false},
		"silent peer":   {false, func(m *machine) { m.config.ControlPlane.Peers = []string{"192.0.2.21", "192.0.2.22"} }, "192.0.2.22", false},
		"manual":        {false, func(m *machine) { m.config.ControlPlane.ManualBootstrap = true }, "imgctl bootstrap", false},
		"after a reset": {false, func(m *machine) { m.put(initrd.WasResetPath, "") }, "imgctl bootstrap", false},
		"lone worker":   {false, func(m *machine) { m.config.Role = nodeconfig.Worker }, "set controlPlane.peers", true},
		"no time":       {false, func(m *machine) { m.config.Time.WaitForSync = true }, "a time server to set the clock", false},
		"other cluster": {true, func(m *machine) { m.config.Cluster = "prod" }, "belongs to cluster lab", true},
		"lost etcd":     {true, func(m *machine) { m.must(m.root.Remove(etcdData)) }, "would make an empty cluster", true},
		"lost state":    {true, func(m *machine) { m.must(m.root.Remove(state.Path)) }, "holds a cluster", true},
		"no DHCP":       {false, func(m *machine) { m.lease("") }, "an IPv4 address from DHCP, but no link has one (eno1 has no address)", false},
		"another machine's config": {false, func(m *machine) { m.config.Name, m.config.MACs = "cp2", []string{"52:54:00:00:00:22"} },
			"52:54:00:00:00:22 (the machine has eno1 52:54:00:00:00:21): this config is for another machine, cp2", false},
		"absent link": {false, func(m *machine) {
			m.config.Interfaces = []nodeconfig.Interface{{Name: "lan", MAC: "52:54:00:00:00:22"}}
		},
			"52:54:00:00:00:22, for interface lan (the machine has eno1 52:54:00:00:00:21)", false},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, m *machine) {
				if tc.formed {
					m.mustBoot()
				}
				tc.change(m)
				data := m.read(etcdData + "/wal")
				err := m.boot()
				status := m.status()
				if err == nil || status.Ready || !strings.Contains(status.FirstError, tc.want) || !m.said(tc.want) || status.Stuck != tc.stuck {
					t.Errorf("got %v and %+v, want %q", err, status, tc.want)
				}
				if m.ran("kubeadm") || m.ran("start kubelet") || m.read(etcdData+"/wal") != data {
					t.Errorf("it went ahead: %q", m.commands)
				}
				if _, err := m.node.CA(); !tc.formed && !m.node.isWorker() {
					if refusal, ok := errors.AsType[*nodeapi.Error](err); !ok || refusal.Code != nodeapi.CodeNotReady {
						t.Errorf("CA: got %v, want not ready", err)
					}
				}
			})
		})
	}
}

func TestThePeerFounds(t *testing.T) {
	for _, peer := range []string{"192.0.2.21", "cp.example"} {
		simulate(t, func(t *testing.T, m *machine) {
			m.config.ControlPlane.Peers = []string{peer}
			m.dns = map[string][]netip.Addr{"cp.example": {netip.MustParseAddr("::ffff:192.0.2.21")}}
			m.mustBoot()
			if known := m.node.Store.Get(); known.Cluster.Founder != known.MachineID {
				t.Errorf("%s: state %+v", peer, known)
			}
		})
	}
}

func TestDiscoveryCountsADualStackMachineOnce(t *testing.T) {
	simulate(t, func(_ *testing.T, m *machine) {
		m.config.ControlPlane.Discovery = nodeconfig.Discovery{DNS: "cp.example", Count: 1}
		m.dns = map[string][]netip.Addr{"cp.example": {netip.MustParseAddr("2001:db8::21"), netip.MustParseAddr("192.0.2.21")}}
		m.mustBoot()
	})
}

func TestName(t *testing.T) {
	for name, tc := range map[string]struct{ mode, late, lease, want string }{
		"30 s late":     {mode: "hostname", late: "CP1.example.com", want: "cp1"},
		"fqdn":          {mode: "fqdn", late: "cp1.example.com", want: "cp1.example.com"},
		"only in lease": {mode: "hostname", lease: "ADDRESS=192.0.2.21\nHOSTNAME=leased\n", want: "leased"},
		"none offered":  {mode: "hostname", late: "localhost.localdomain", want: "node-525400000021"},
		"mac":           {mode: "mac", lease: "HOSTNAME=leased\n", want: "node-525400000021"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, m *machine) {
				m.config.NodeName = tc.mode
				start := time.Now()
				m.hostname = func() string {
					if time.Since(start) < 30*time.Second {
						return "localhost"
					}
					return tc.late
				}
				if tc.lease != "" {
					m.put(leasesDir+"/2", tc.lease)
				}
				m.mustBoot()
				if got := m.status().Name; got != tc.want || m.read("/etc/hostname") != tc.want+"\n" {
					t.Errorf("got %q and /etc/hostname %q, want %q", got, m.read("/etc/hostname"), tc.want)
				}
			})
		})
	}
}

func TestSlowerLinkWithTheDefaultRouteWins(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		start := time.Now()
		m.links = func() []host.Link {
			slow := host.Link{Name: "eno2"}
			if time.Since(start) > 5*time.Second {
				slow.Addresses, slow.Defaults = link("203.0.113.21/24").Addresses, []host.DefaultRoute{{}}
			}
			return []host.Link{link("192.0.2.21/24"), slow}
		}
		m.mustBoot()
		if got := m.status().Addresses[0].String(); got != "203.0.113.21" {
			t.Errorf("chose %s", got)
		}
	})
}

func TestClock(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.notBefore = time.Now().AddDate(1, 0, 0)
		m.config.Time = nodeconfig.Time{Servers: []string{"192.0.2.1"}, WaitForSync: true}
		time.AfterFunc(time.Minute, func() { m.put(syncedPath, "") })
		m.mustBoot()
		if !m.said("waiting for 192.0.2.1 to set the clock") || !m.ran("try-restart systemd-timesyncd") {
			t.Errorf("console %q, commands %q", m.console, m.commands)
		}
		if !m.clockSetTo.Equal(m.notBefore) || !m.said("moving it to") {
			t.Errorf("the clock was set to %v; console %q", m.clockSetTo, m.console)
		}

		m.must(m.root.Remove(syncedPath))
		m.mustBoot()
		if m.said("to set the clock") {
			t.Error("a formed node waited for its time server")
		}
	})
}
