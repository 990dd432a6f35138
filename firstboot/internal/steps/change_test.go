package steps

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const older, newer = "v1.35.4", "v1.36.3"

// carryOut gives an order to a ready node, cuts the power at a moment after that unless it is
// negative, and boots the machine until the order has ended.
func (m *machine) carryOut(order nodeapi.ChangeOrder, moment int) (ended nodeapi.Change, cut bool) {
	m.t.Helper()
	order.ID, order.Limit = fmt.Sprint("order-", m.boots), 5*time.Minute
	given := false
	m.whenReady = func() bool {
		if given {
			return false
		}
		given, order.MachineID = true, m.node.Store.Get().MachineID
		_, err := m.node.Change(m.t.Context(), order)
		m.must(err)
		m.cutIn = moment
		return true
	}
	for range 5 {
		err := m.boot()
		if cut = cut || errors.Is(err, errPowerCut); err == nil {
			m.cutIn = -1
			return *m.status().LastChange, cut
		}
	}
	m.t.Fatalf("moment %d: the machine loops:\n%s", moment, strings.Join(m.console, "\n"))
	return ended, cut
}

// atEveryMoment passes over the many in which a node only polls.
func atEveryMoment(t *testing.T, test func(t *testing.T, m *machine, moment int) (cut bool)) {
	for moment, cut := 0, true; cut; moment += 1 + max(0, moment-90)/4 {
		simulate(t, func(t *testing.T, m *machine) { cut = test(t, m, moment) })
	}
}

func (m *machine) wantImages(apiServer, etcd string) {
	m.t.Helper()
	config := m.read(manifests.KubeadmConfigPath)
	if !strings.Contains(config, "kubernetesVersion: "+apiServer) || !strings.Contains(config, "imageTag: "+etcd) || m.root.Exists(guardLink) {
		m.t.Errorf("want the API server of %s and the etcd of %s, and no guard:\n%s", apiServer, etcd, config)
	}
}

func TestUpgradeTakesEtcdLast(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		d := m.install(older, newer)
		for _, step := range []struct {
			kind                     nodeapi.ChangeKind
			running, apiServer, etcd string
		}{
			{nodeapi.ChangeControlPlane, older, newer, older},
			{nodeapi.ChangeBoot, newer, newer, older},
			{nodeapi.ChangeEtcd, newer, newer, newer},
		} {
			if ended, _ := m.carryOut(nodeapi.ChangeOrder{Kind: step.kind, RootHash: newer}, -1); ended.Failure != "" || d.chosen != step.running {
				t.Fatalf("%+v, and %s is the default", ended, d.chosen)
			}
			m.wantImages(step.apiServer, step.etcd)
			if ran := m.ran("idle/usr/bin/kubeadm"); ran != (step.kind == nodeapi.ChangeControlPlane) {
				t.Errorf("%s: the idle slot's kubeadm ran: %t", step.kind, ran)
			}
		}
		if slots := m.status().Slots; !slots.CanRollBack || slots.EtcdHeld {
			t.Errorf("%+v", slots)
		}
	})
}

func TestTrialEndsOnASoundSlotWheneverThePowerIsCut(t *testing.T) {
	for name, spoil := range map[string]func(*disk){
		"good":    func(*disk) {},
		"kernel":  func(d *disk) { d.panics = newer },
		"kubelet": func(d *disk) { d.unhealthy = newer },
	} {
		t.Run(name, func(t *testing.T) {
			atEveryMoment(t, func(t *testing.T, m *machine, moment int) bool {
				d := m.install(older, newer)
				spoil(d)
				ended, cut := m.carryOut(nodeapi.ChangeOrder{Kind: nodeapi.ChangeBoot, RootHash: newer}, moment)
				kept := ended.Failure == ""
				if kept != (d.running == newer) || d.chosen != d.running || d.trial != "" || d.boots[newer] > 1 || kept && name != "good" || !kept && name == "good" && !cut {
					t.Errorf("moment %d: %+v with %+v", moment, ended, d)
				}
				m.wantImages(d.running, older)
				return cut
			})
		})
	}
}

func TestOrdersThatAreRefused(t *testing.T) {
	simulate(t, func(t *testing.T, m *machine) {
		m.install(older, newer)
		m.mustBoot()
		other := m.node.Settings()
		other.Config.Network.DNSDomain = "other.local"
		for want, order := range map[string]nodeapi.ChangeOrder{
			"does not hold that image": {Kind: nodeapi.ChangeBoot, RootHash: "v1.37.0"},
			"ran before this one":      {Kind: nodeapi.ChangeRollback, RootHash: newer},
			"network.dnsDomain":        {Kind: nodeapi.ChangeSettings, Settings: &other},
			"not been sent a backup":   {Kind: nodeapi.ChangeRestore, Restore: "a"},
			"letters and digits":       {Kind: nodeapi.ChangeForget, Restore: "../a"},
			"know its kind":            {Kind: "later"},
		} {
			order.ID, order.Limit, order.MachineID = "1", time.Minute, m.node.Store.Get().MachineID
			if _, err := m.node.Change(t.Context(), order); err == nil || !strings.Contains(err.Error(), want) || m.status().Changing != nil {
				t.Errorf("want %q, got %v", want, err)
			}
		}
	})
}

func TestJoinerFetchesOnlyANewerImageOfItsProfile(t *testing.T) {
	for _, c := range []struct{ has, profile, want string }{{older, "", newer}, {older, "gpu", older}, {"v1.36.9", "", "v1.36.9"}} {
		simulate(t, func(t *testing.T, m *machine) {
			m.site.establish(nodeconfig.Worker)
			m.image.Profile, m.site.catchUp.Image.Slot = c.profile, nodeapi.Slot{RootHash: newer, Kubernetes: newer}
			d := m.install(c.has, "")
			if m.boot() != nil {
				m.mustBoot()
			}
			if d.chosen != c.want || m.site.claimed.Kubernetes != c.want || m.status().Slots.CanRollBack {
				t.Errorf("%+v: it joined with %s, and boots %s", c, m.site.claimed.Kubernetes, d.chosen)
			}
		})
	}
}
