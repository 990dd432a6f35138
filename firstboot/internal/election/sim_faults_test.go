package election

import (
	"context"
	"slices"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// happening is a fault or an outcome that the simulation counts.
type happening int

const (
	lostMessage happening = iota
	lateMessage
	repeatedMessage
	replayedAnswer
	stalledThread
	crashAtWrite
	failedWrite
	wipeAfterAdmission
	wrongDNS
	// These strike at a time of their own.
	crash
	wipe
	lostEtcdData
	partition
	order
	listChange
	// These follow from the others.
	movedAddress
	differingLists
	overrides
	foundings
	racingAdmissions
	promotions
	staleRemovals
	endedWhole
	endedWithoutQuorum
	happenings
)

var happeningNames = [happenings]string{
	"lost messages", "late messages", "repeated messages", "replayed answers", "stalled threads", "crashes at a write",
	"failed writes", "wipes just after an admission", "wrong DNS records", "other crashes", "other wipes", "losses of etcd's data",
	"partitions", "bootstrap orders", "changes of the peer list", "moved addresses", "schedules with differing lists",
	"foundings with --without", "foundings", "racing admissions", "promotions", "stale members removed",
	"ended with all voting", "ended with a quorum lost to wipes",
}

// highestRates are chances at each opportunity or, from crash on, in each second.
var highestRates = [happenings]float64{
	lostMessage: 0.15, lateMessage: 0.2, repeatedMessage: 0.2, replayedAnswer: 0.2, stalledThread: 0.2, crashAtWrite: 0.2,
	failedWrite: 0.4, wipeAfterAdmission: 0.4, wrongDNS: 0.2,
	crash: 0.1, wipe: 0.06, lostEtcdData: 0.03, partition: 0.1, order: 0.5, listChange: 0.03,
}

// moveTime outlasts every request from a machine's former address. An older one could still add
// a learner there, which only an operator would remove.
const moveTime = latest + admitLimit + latest

func (s *simulation) suffers(fault happening) bool {
	if !s.faulty || s.rates[fault] == 0 || !s.chance(s.rates[fault]) {
		return false
	}
	s.counts[fault]++
	return true
}

// strike runs about once a second while faults last.
func (s *simulation) strike() {
	if !s.faulty {
		return
	}
	if s.suffers(crash) {
		s.powerOff(s.anyMachine(), s.downtime())
	}
	if s.suffers(wipe) {
		s.wipeWhileFaulty(s.anyMachine())
	}
	if m := s.anyMachine(); m.disk.etcd != nil && s.suffers(lostEtcdData) {
		s.tracef("%s loses etcd's data", m.name)
		s.powerOff(m, s.downtime())
		m.disk.etcd = nil
	}
	if len(s.machines) > 1 && s.suffers(partition) {
		for _, m := range s.machines {
			m.side = s.random.IntN(2)
		}
		s.after(s.between(0, 20*time.Second), s.reconnect)
	}
	if m := s.anyMachine(); m.disk.cluster == nil && s.suffers(order) {
		s.orderBootstrap(m, s.random.Float64())
	}
	if s.oldListInUse && s.suffers(listChange) {
		s.applyNewList()
	}
	if s.rates[wrongDNS] > 0 && s.chance(0.1) {
		s.flushDNS()
	}
	s.after(s.between(0, 2*time.Second), s.strike)
}

func (s *simulation) reconnect() {
	for _, m := range s.machines {
		m.side = 0
	}
}

func (s *simulation) downtime() time.Duration { return s.between(0, 30*time.Second>>s.random.IntN(6)) }

func (s *simulation) powerOff(m *machine, downtime time.Duration) {
	s.after(downtime, s.holdOff(m))
}

func (s *simulation) holdOff(m *machine) (release func()) {
	if m.process != nil {
		s.tracef("%s goes off", m.name)
		m.process.dead, m.process = true, nil
	}
	m.heldOff++
	return func() {
		m.heldOff--
		m.boot()
	}
}

func (s *simulation) wipeWhileFaulty(m *machine) {
	if !s.faulty {
		return
	}
	// The operator's promise: a machine never goes back to the older list, nor boots it once it is withdrawn.
	s.reinstall(m, m.hasOldList && s.oldListInUse && s.chance(0.5))
	if s.naming == byName && s.chance(0.3) {
		s.counts[movedAddress]++
		m.former = append(slices.Clip(m.former), m.addr)
		s.newAddress(m)
		s.powerOff(m, moveTime)
	}
}

func (s *simulation) reinstall(m *machine, withOldList bool) {
	s.tracef("%s is wiped", m.name)
	s.powerOff(m, s.downtime())
	m.disk, m.hasOldList, m.lookup = disk{}, withOldList, nil
}

// applyNewList is `imgctl apply`, with its promise: no machine that is not a member keeps the older config.
func (s *simulation) applyNewList() {
	s.oldListInUse = false
	for _, m := range s.machines {
		if m.disk.cluster == nil && m.hasOldList {
			s.reinstall(m, false)
		}
	}
}

// orderBootstrap keeps the promise of --without: a skipped peer's disk records no cluster, it is
// off until the order has ended, and it does not come back with an older list than the founder's.
func (s *simulation) orderBootstrap(m *machine, skipShare float64) {
	p := m.process
	if p == nil {
		return
	}
	var order nodeapi.BootstrapOrder
	var releases []func()
	for _, peer := range s.machines {
		if peer == m || peer.disk.cluster != nil && !s.falsePromises || m.hasOldList && !peer.onOldList || !s.chance(skipShare*skipShare) {
			continue
		}
		order.Without = append(order.Without, peer.entry())
		releases = append(releases, s.holdOff(peer))
		if peer.hasOldList && !m.hasOldList {
			peer.hasOldList, peer.lookup = false, nil
		}
	}
	ended := false
	s.spawn(p, func() {
		_, err := p.elector.Bootstrap(context.Background(), order)
		s.tracef("%s is ordered to found without %v: %v", m.name, order.Without, err)
		if ended = true; err == nil && len(order.Without) > 0 {
			s.counts[overrides]++
		}
	})
	var await func()
	await = func() {
		if !ended && !p.dead {
			s.after(time.Second, await)
			return
		}
		for _, release := range releases {
			release()
		}
	}
	await()
}
