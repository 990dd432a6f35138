//go:build e2e

package netns

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// stepLine matches a line that starts a step, a part of one or a wait, up to where its words vary.
var stepLine = regexp.MustCompile(`^imgctl: \[\d+/\d+\] [a-z-]+(: [\w.' -]+)??(: waiting|$)`)

// cutEverywhere boots a machine until it is ready. It cuts the power at each point that no earlier
// boot has reached: where a step or a part of one starts, where work is done but not recorded, and
// where state.json has just changed.
func cutEverywhere(t *testing.T, m *machine) {
	var (
		mu       sync.Mutex
		points   []string
		lastLine string
		syncs    int
	)
	isNew := func(point string) bool {
		mu.Lock()
		defer mu.Unlock()
		seen := slices.Contains(points, point)
		if !seen {
			points = append(points, point)
		}
		return !seen
	}
	m.cutAt = func(line string) bool {
		if line == syncLine {
			syncs++
			return isNew(fmt.Sprintf("sync %d after %s, with %d records", syncs, lastLine, len(m.state().Done)))
		}
		step := stepLine.FindString(line)
		if step != "" && !strings.Contains(step, ": waiting") {
			lastLine, syncs = step, 0
		}
		return step != "" && isNew(step)
	}
	progress := func() string {
		state := m.state()
		return fmt.Sprintf("state: key %t, member %t, etcd members %d, done %v", state.MachineID != "", state.Cluster != nil, len(state.EtcdMembers), state.Done)
	}
	isNew(progress())

	ready := regexp.MustCompile(readyLine)
	for cuts := 0; ; cuts++ {
		isNew(progress())
		before := m.state().Cluster
		m.boot(t)
		for deadline, running := time.After(patience), true; running; {
			select {
			case <-m.off:
				running = false
			case <-deadline:
				t.Fatalf("%s got no further after %d cuts", m.name, cuts)
			case <-time.After(5 * time.Millisecond):
				if ready.MatchString(m.said()) {
					if t.Logf("%s is ready after %d cuts", m.name, cuts); cuts == 0 {
						t.Error("the power was never cut")
					}
					return
				}
				running = !isNew(progress())
			}
		}
		m.powerOff(t)
		if after := m.state().Cluster; before != nil && (after == nil || *after != *before) {
			t.Fatalf("%s has left the cluster %+v for %+v", m.name, before, after)
		}
		if cuts > 2*len(points) {
			t.Fatalf("%s keeps stopping by itself", m.name)
		}
	}
}

// wantQuietReboot checks that a machine that has joined comes back without any kubeadm.
func wantQuietReboot(t *testing.T, m *machine) {
	m.powerOff(t)
	m.cutAt = nil
	before := m.state().Done
	bringUp(t, m)
	if after := m.state().Done; !slices.Equal(before, after) || regexp.MustCompile(`: (preflight|certs|kubelet-start)\n`).MatchString(m.said()) {
		t.Errorf("%s did work again: %v became %v", m.name, before, after)
	}
}

func TestPowerCutsDuringInitAndAWorkersJoin(t *testing.T) {
	s := newSite(t, onePeer+noSigner)
	cp1, w1 := s.controlPlane(t, 1), s.worker(t, 1)
	cutEverywhere(t, cp1)
	witness := writeWitness(t, cp1)
	wantQuietReboot(t, cp1)
	witness.wantCluster(t, cp1)

	cutEverywhere(t, w1)
	wantQuietReboot(t, w1)
	witness.wantNodes(t, cp1, w1)
}

// The second member is the hard one: once it has a vote, etcd stops whenever it is off.
func TestPowerCutsDuringAControlPlanesJoin(t *testing.T) {
	s := newSite(t, threePeers+noSigner)
	cp1, cp2, cp3 := s.trio(t)
	foundAlone(t, cp1, cp2, cp3)
	witness := writeWitness(t, cp1)

	cutEverywhere(t, cp2)
	wantQuietReboot(t, cp2)
	witness.wantCluster(t, cp1, cp2)
	bringUp(t, cp3)
	witness.wantCluster(t, cp1, cp2, cp3)

	// The founder is the one whose etcd once started as a new cluster.
	cp1.powerOff(t)
	must(t, os.RemoveAll(cp1.path("/var/lib/etcd")))
	cutEverywhere(t, cp1)
	witness.wantCluster(t, cp1, cp2, cp3)
}
