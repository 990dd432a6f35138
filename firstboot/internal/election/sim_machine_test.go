package election

import (
	"context"
	"errors"
	"net/netip"
	"strconv"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/peerlist"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

type machine struct {
	sim        *simulation
	name, host string
	addr       netip.Addr
	former     []netip.Addr
	// onOldList says that the older config names this machine, and hasOldList that it booted that config.
	onOldList, hasOldList bool
	side                  int
	disk                  disk
	// process is nil while the machine is off.
	process *process
	// heldOff counts the reasons why it cannot boot.
	heldOff int
	lookup  *lookup
	// oldAnswer is what the network may replay.
	oldAnswer signedAnswer
}

type disk struct {
	machineID string
	cluster   *cluster
	// unformed is set on a founder until its etcd has first been healthy.
	unformed bool
	// etcd is the member whose data is here.
	etcd *member
}

type signedAnswer struct {
	nodeapi.Answer
	machineID string
}

// process is one boot of a machine. It is the Elector's World.
type process struct {
	*machine
	dead    bool
	elector *Elector
	// recorded differs from the disk after a write that failed but arrived.
	recorded *cluster
	etcdRuns bool
}

func (m *machine) boot() {
	if m.process != nil || m.heldOff > 0 {
		return
	}
	s := m.sim
	if m.disk.machineID == "" {
		m.disk.machineID = "machine-" + strconv.Itoa(s.newID())
	}
	p := &process{machine: m, recorded: m.disk.cluster}
	p.elector = New(p, m.disk.machineID, s.settings)
	p.elector.inParallel, p.elector.enough = s.inParallel, s.enough
	m.process = p
	s.tracef("%s boots as %s", m.name, m.disk.machineID)
	s.spawn(p, func() {
		for {
			waitingFor, err := p.elector.Round(context.Background())
			if waitingFor == "" && err == nil {
				break
			}
			s.tracef("%s waits for %s %v", m.name, waitingFor, err)
			p.pause()
		}
		p.runEtcd()
	})
}

func (p *process) pause() { p.sim.sleep(p.sim.between(500*time.Millisecond, 5*time.Second)) }

// write changes the disk, slowly. The power may fail just before, or just after.
func (p *process) write(change func(*disk)) {
	s := p.sim
	mayCrash := func() {
		if s.suffers(crashAtWrite) {
			s.powerOff(p.machine, s.downtime())
			panic(killed{})
		}
	}
	s.sleep(s.latency())
	mayCrash()
	change(&p.disk)
	s.checkOneCluster()
	mayCrash()
	s.sleep(s.latency())
}

// stall lets other tasks in where a real thread could lose its processor.
func (p *process) stall() {
	if p.sim.suffers(stalledThread) {
		p.sim.sleep(p.sim.between(0, 3*time.Second))
	}
}

func (p *process) Peers(context.Context) (peerlist.List, error) {
	if p.lookup == nil {
		p.lookup = p.resolve()
	}
	return p.lookup.list, p.lookup.err
}

func (p *process) Addresses() []netip.Addr { return []netip.Addr{p.addr} }

func (p *process) ClusterID() string {
	p.stall()
	defer p.stall()
	if p.recorded == nil {
		return ""
	}
	return p.recorded.id
}

func (p *process) Ask(ctx context.Context, host string, q nodeapi.Question) (nodeapi.Answer, string, error) {
	if peer := p.sim.route(host); peer != nil && peer.oldAnswer.machineID != "" && p.sim.suffers(replayedAnswer) {
		return peer.oldAnswer.Answer, peer.oldAnswer.machineID, nil
	}
	signed, err := call(p, host, askLimit, func(peer *process) (signedAnswer, error) {
		signed := signedAnswer{peer.elector.Answer(context.WithoutCancel(ctx), q), peer.disk.machineID}
		signed.Role = string(nodeconfig.ControlPlane)
		if signed.ClusterID == "" && !signed.Busy {
			peer.oldAnswer = signed
		}
		return signed, nil
	})
	return signed.Answer, signed.machineID, err
}

func (p *process) Found() error {
	s := p.sim
	if p.recorded != nil {
		s.failf("%s founds though it is a member", p.name)
	}
	founded := &cluster{id: "cluster-" + strconv.Itoa(s.newID()), hasOldList: p.hasOldList}
	fails := s.suffers(failedWrite)
	p.write(func(d *disk) {
		if !fails || s.chance(0.5) {
			s.tracef("%s founds %s", p.name, founded.id)
			s.counts[foundings]++
			d.cluster, d.unformed = founded, true
		}
	})
	if fails {
		return errors.New("input/output error")
	}
	p.recorded = founded
	return nil
}

func (p *process) Join(_ context.Context, host string) error {
	s := p.sim
	joined, err := call(p, host, 30*time.Second, func(peer *process) (*cluster, error) {
		if err := peer.mayServe(p.machine); err != nil {
			return nil, err
		}
		// The worst moment for a wipe: the cluster may live on only in this answer.
		if s.suffers(wipeAfterAdmission) {
			s.after(s.between(0, time.Second), func() { s.wipeWhileFaulty(peer.machine) })
		}
		return peer.recorded, nil
	})
	if err != nil {
		return err
	}
	if p.recorded != nil {
		s.failf("%s joins though it is a member", p.name)
	}
	p.write(func(d *disk) {
		s.tracef("%s joins %s", p.name, joined.id)
		d.cluster, d.unformed = joined, false
	})
	p.recorded = joined
	return nil
}

// mayServe stands for the join service: it needs Kubernetes, and admits only from the cluster's list.
func (p *process) mayServe(caller *machine) error {
	if p.disk.unformed || !p.hasQuorum() {
		return &nodeapi.Error{Code: nodeapi.CodeNotReady, Message: "Kubernetes is down"}
	}
	if p.sim.oldListInUse && p.recorded.hasOldList && !caller.onOldList {
		return &nodeapi.Error{Code: nodeapi.CodeForbidden, Message: "not on the peer list"}
	}
	return nil
}
