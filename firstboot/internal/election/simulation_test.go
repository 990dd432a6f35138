package election

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	schedules = flag.Int("schedules", 3000, "how many schedules the simulation runs")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first schedule")
)

// patience is how long a cluster gets to become whole once faults have stopped.
const patience = 30 * time.Minute

// variant changes the rules or the operator, to show that the simulation notices.
type variant struct {
	enough func(consenting, peers int) bool
	// falsePromises lets --without name members.
	falsePromises bool
}

var asShipped = variant{enough: New(nil, "", Settings{}).enough}

// simulation is one schedule: real Electors and the real etcd.Admit, on model machines.
type simulation struct {
	*scheduler
	variant
	random   *rand.Rand
	settings Settings
	naming   naming
	machines []*machine

	faulty, oldListInUse bool
	rates                [happenings]float64
	ids, addresses       int

	counts  [happenings]int
	ended   bool
	failure string
	trace   *strings.Builder
}

func simulate(tasks *scheduler, v variant, seed uint64, trace *strings.Builder) *simulation {
	s := &simulation{scheduler: tasks, variant: v, random: rand.New(rand.NewPCG(seed, 0)), faulty: true, trace: trace}
	defer tasks.reset()
	s.buildSite([]int{1, 3, 5, 3, 5}[seed%5])
	// Each schedule leaves some faults out, as one that is always there hides others.
	for fault, highest := range highestRates {
		if s.chance(0.6) {
			s.rates[fault] = highest * s.random.Float64()
		}
	}
	// After a calm start, the faults meet a cluster that has formed or is growing.
	var calm time.Duration
	if s.chance(0.35) {
		calm, s.faulty = s.between(20*time.Second, time.Minute), false
	}
	s.after(calm, func() {
		s.faulty = true
		s.flushDNS()
		s.strike()
	})
	s.after(calm+s.between(10*time.Second, 2*time.Minute), s.heal)
	for !s.ended {
		s.step()
	}
	return s
}

func (s *simulation) buildSite(peers int) {
	s.naming = naming(s.random.IntN(int(alone)))
	s.settings.Manual = s.chance(0.2)
	if peers == 1 && s.chance(0.5) {
		s.naming = alone
	} else if s.chance(0.3) {
		s.settings.Endpoint = simEndpoint
	}
	for i := range peers {
		m := &machine{sim: s, name: "cp" + strconv.Itoa(i) + ".test"}
		s.machines = append(s.machines, m)
		s.newAddress(m)
		s.powerOff(m, s.downtime())
	}
	if peers > 1 && s.naming != byDiscovery && s.chance(0.3) {
		s.counts[differingLists]++
		s.oldListInUse = true
		s.anyMachine().onOldList = true
		for _, m := range s.machines {
			m.onOldList = m.onOldList || s.chance(0.5)
			m.hasOldList = s.chance(0.2) || m.onOldList && s.chance(0.7)
		}
	}
}

func (s *simulation) heal() {
	s.tracef("faults stop")
	s.faulty = false
	s.reconnect()
	s.flushDNS()
	s.applyNewList()
	s.after(patience, func() { s.failf("no whole cluster %s after the faults stopped", patience) })
	s.watch(0)
}

// watch ends the schedule once the cluster is whole, or has had a minute to found another after
// wipes took its quorum. Only a wipe takes data from a voter: the model of etcd checks that.
func (s *simulation) watch(withoutQuorum time.Duration) {
	const interval = 10 * time.Second
	founder := slices.IndexFunc(s.machines, func(m *machine) bool { return m.disk.cluster != nil })
	switch {
	case founder < 0:
		if s.settings.Manual {
			s.orderBootstrap(s.anyMachine(), 0)
		}
	case slices.ContainsFunc(s.machines, func(m *machine) bool { return m.disk.unformed }):
	case s.isWhole(s.machines[founder].disk.cluster):
		s.counts[endedWhole], s.ended = 1, true
	case s.machines[founder].disk.cluster.mostVoters((*member).hasData):
	case withoutQuorum >= time.Minute:
		s.counts[endedWithoutQuorum], s.ended = 1, true
	default:
		withoutQuorum += interval
	}
	s.after(interval, func() { s.watch(withoutQuorum) })
}

func (s *simulation) isWhole(c *cluster) bool {
	return len(c.members) == len(s.machines) && c.find(func(m *member) bool { return m.IsLearner || !m.answers(s.machines[0]) }) == nil
}

func (s *simulation) checkOneCluster() {
	for _, a := range s.machines {
		for _, b := range s.machines {
			if a.disk.cluster != nil && b.disk.cluster != nil && a.disk.cluster != b.disk.cluster {
				s.failf("two clusters: %s records %s and %s records %s", a.name, a.disk.cluster.id, b.name, b.disk.cluster.id)
			}
		}
	}
}

func (s *simulation) failf(format string, args ...any) {
	if s.failure == "" {
		s.failure, s.ended = fmt.Sprintf(format, args...), true
	}
}

func (s *simulation) tracef(format string, args ...any) {
	if s.trace != nil {
		fmt.Fprintf(s.trace, "%9.3f %s\n", s.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (s *simulation) newID() int            { s.ids++; return s.ids }
func (s *simulation) chance(p float64) bool { return s.random.Float64() < p }
func (s *simulation) anyMachine() *machine  { return s.machines[s.random.IntN(len(s.machines))] }

func (s *simulation) between(least, most time.Duration) time.Duration {
	return least + time.Duration(s.random.Int64N(int64(most-least)+1))
}

func newScheduler(t *testing.T) *scheduler {
	tasks := &scheduler{}
	t.Cleanup(tasks.close)
	return tasks
}

func traceOf(tasks *scheduler, v variant, seed uint64) string {
	var trace strings.Builder
	simulate(tasks, v, seed, &trace)
	return trace.String()
}

func TestSimulationEndsInExactlyOneCluster(t *testing.T) {
	tasks := newScheduler(t)
	var totals [happenings]int
	for i := range uint64(*schedules) {
		seed := *firstSeed + i
		s := simulate(tasks, asShipped, seed, nil)
		if s.failure != "" {
			t.Fatalf("%s\n%s; repeat it with -seed %d -schedules 1", traceOf(tasks, asShipped, seed), s.failure, seed)
		}
		for h, count := range s.counts {
			totals[h] += count
		}
	}
	for h, total := range totals {
		t.Logf("%9d %s", total, happeningNames[h])
		if total == 0 && *schedules >= 1000 {
			t.Errorf("no schedule had %s", happeningNames[h])
		}
	}
}

func TestSimulationFindsTheSplitsOfWeakerRules(t *testing.T) {
	for name, v := range map[string]variant{
		"a majority is enough":     {enough: func(consenting, peers int) bool { return consenting > peers/2 }},
		"--without names a member": {enough: asShipped.enough, falsePromises: true},
	} {
		tasks := newScheduler(t)
		seed := uint64(0)
		for ; !strings.HasPrefix(simulate(tasks, v, seed, nil).failure, "two clusters"); seed++ {
			if seed == 3000 {
				t.Fatalf("%s: no split in %d schedules", name, seed)
			}
		}
		t.Logf("%s: split at seed %d", name, seed)
	}
}

func TestASeedDecidesTheWholeSchedule(t *testing.T) {
	tasks := newScheduler(t)
	for seed := range uint64(50) {
		if first, second := traceOf(tasks, asShipped, seed), traceOf(newScheduler(t), asShipped, seed); first != second {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, first, second)
		}
	}
}
