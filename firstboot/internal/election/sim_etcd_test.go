package election

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// admitLimit is how long the join service lets Admit go on.
const admitLimit = 30 * time.Second

var errNoLeader = errors.New("etcdserver: no leader")

// cluster is a model of one etcd: a member list that only a quorum reads or changes.
type cluster struct {
	id         string
	hasOldList bool
	members    []*member
}

type member struct {
	etcd.Member
	// home is the machine on which it has run, if any.
	home     *machine
	caughtUp bool
}

func (m *member) hasData() bool { return m.home != nil && m.home.disk.etcd == m }

func (m *member) answers(from *machine) bool {
	return m.hasData() && m.home.process != nil && m.home.process.etcdRuns && m.home.side == from.side
}

func (c *cluster) mostVoters(are func(*member) bool) bool {
	lead := 0
	for _, m := range c.members {
		switch {
		case m.IsLearner:
		case are(m):
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

func (c *cluster) find(matches func(*member) bool) *member {
	if i := slices.IndexFunc(c.members, matches); i >= 0 {
		return c.members[i]
	}
	return nil
}

func (c *cluster) byID(id uint64) *member { return c.find(func(m *member) bool { return m.ID == id }) }

func (c *cluster) byURL(url string) *member {
	return c.find(func(m *member) bool { return m.PeerURLs[0] == url })
}

func (c *cluster) list() []etcd.Member {
	list := make([]etcd.Member, len(c.members))
	for i, m := range c.members {
		list[i] = m.Member
	}
	return list
}

func (p *process) hasQuorum() bool {
	return p.etcdRuns && p.recorded.mostVoters(func(m *member) bool { return m.answers(p.machine) })
}

// runEtcd is what a member does after the election, until it has a vote.
func (p *process) runEtcd() {
	s, c := p.sim, p.recorded
	if p.disk.unformed {
		first := &member{home: p.machine, Member: etcd.Member{ID: uint64(s.newID()), Name: p.name, PeerURLs: []string{etcd.PeerURL(p.addr)}}}
		p.write(func(d *disk) { d.etcd, c.members = first, []*member{first} })
		p.write(func(d *disk) { d.unformed = false })
	}
	for ; p.disk.etcd == nil; p.pause() {
		if seat, err := p.askForSeat(false); err == nil {
			p.write(func(d *disk) { d.etcd = p.firstStart(seat) })
		}
	}
	p.etcdRuns = true
	for own := p.disk.etcd; own.IsLearner; p.pause() {
		if p.hasQuorum() {
			own.caughtUp, own.Name = own.Name != "", p.name
		}
		if seat, err := p.askForSeat(true); err == nil && seat.Voter && own.IsLearner {
			s.failf("%s was told that it votes, and is a learner", p.name)
		}
	}
}

// firstStart returns the member that etcd becomes, or nil where it would refuse --initial-cluster.
func (p *process) firstStart(seat nodeapi.EtcdSeat) *member {
	c := p.recorded
	own := c.byURL(seat.Members[p.name])
	urls := slices.Collect(maps.Values(seat.Members))
	if own == nil || len(urls) != len(c.members) || c.find(func(m *member) bool { return !slices.Contains(urls, m.PeerURLs[0]) }) != nil {
		return nil
	}
	if own.home != nil {
		p.sim.failf("%s starts on an empty disk as member %d, which has run before", p.name, own.ID)
	}
	own.home = p.machine
	return own
}

func (p *process) askForSeat(running bool) (nodeapi.EtcdSeat, error) {
	s, host, machineID := p.sim, p.host, p.disk.machineID
	candidate := etcd.Candidate{Name: p.name, Address: p.addr, FormerAddresses: p.former, HasData: running, Running: running}
	seat, err := call(p, s.anyMachine().host, admitLimit, func(peer *process) (nodeapi.EtcdSeat, error) {
		if peer.recorded != p.recorded {
			return nodeapi.EtcdSeat{}, errors.New("not a member of that cluster")
		}
		if err := peer.mayServe(p.machine); err != nil {
			return nodeapi.EtcdSeat{}, err
		}
		candidate := candidate
		candidate.Recheck = func(context.Context) (bool, error) {
			return call(peer, host, askLimit, func(asked *process) (bool, error) {
				if asked.disk.machineID != machineID {
					return false, errors.New("another machine answers")
				}
				return asked.disk.etcd != nil, nil
			})
		}
		return etcd.Admit(context.Background(), gateway{peer, s.now + admitLimit}, candidate)
	})
	s.tracef("%s asks for a seat, running %t: %v %v", p.name, running, seat, err)
	return seat, err
}

// gateway is the model as one control plane's etcd shows it. Of etcd's own checks it has only
// those that no flag turns off, so that it is Admit which keeps the quorum.
type gateway struct {
	*process
	deadline time.Duration
}

// propose applies a change if there is a quorum when its turn comes, which may be after the caller
// has given up or died.
func (g gateway) propose(change func(*cluster) error) error {
	s := g.sim
	if s.now > g.deadline {
		return context.DeadlineExceeded
	}
	err, delay := errNoLeader, s.latency()
	s.after(delay, func() {
		if g.hasQuorum() {
			err = change(g.recorded)
		}
	})
	if s.suffers(lostMessage) {
		s.sleep(s.between(0, 2*delay))
		return errNoAnswer
	}
	s.sleep(delay + s.latency())
	return err
}

func (g gateway) Members(context.Context) ([]etcd.Member, error) {
	var members []etcd.Member
	err := g.propose(func(c *cluster) error {
		members = c.list()
		return nil
	})
	return members, err
}

func (g gateway) Probe(_ context.Context, members []etcd.Member) []etcd.Health {
	health := make([]etcd.Health, len(members))
	for i, listed := range members {
		switch m := g.recorded.byID(listed.ID); {
		case m == nil || m.home == nil:
			health[i] = etcd.Unseen
		case !m.answers(g.machine) || g.sim.suffers(lostMessage):
			health[i] = etcd.Inactive
		case g.hasQuorum():
			health[i] = etcd.Healthy
		default:
			health[i] = etcd.Ailing
		}
	}
	g.sim.sleep(g.sim.latency())
	return health
}

func (g gateway) AddLearner(_ context.Context, peerURL string) ([]etcd.Member, error) {
	var members []etcd.Member
	err := g.propose(func(c *cluster) error {
		if c.byURL(peerURL) != nil || c.find(func(m *member) bool { return m.IsLearner }) != nil {
			g.sim.counts[racingAdmissions]++
			return errors.New("etcdserver: Peer URLs already exists, or too many learner members in cluster")
		}
		c.members = append(c.members, &member{Member: etcd.Member{ID: uint64(g.sim.newID()), PeerURLs: []string{peerURL}, IsLearner: true}})
		members = c.list()
		return nil
	})
	return members, err
}

func (g gateway) Promote(_ context.Context, id uint64) error {
	return g.propose(func(c *cluster) error {
		m := c.byID(id)
		switch {
		case m == nil || !m.IsLearner:
			return errors.New("etcdserver: can only promote a learner member")
		case m.home == nil:
			g.sim.failf("member %d is promoted before it has run", id)
		case !m.caughtUp:
			return etcd.ErrLearnerBehind
		}
		g.sim.counts[promotions]++
		m.IsLearner = false
		return nil
	})
}

func (g gateway) RemoveMember(_ context.Context, id uint64) error {
	return g.propose(func(c *cluster) error {
		m := c.byID(id)
		if m == nil {
			return errors.New("etcdserver: member not found")
		}
		if m.hasData() {
			g.sim.failf("member %d is removed though %s has its data", id, m.home.name)
		}
		g.sim.counts[staleRemovals]++
		c.members = slices.DeleteFunc(c.members, func(other *member) bool { return other == m })
		return nil
	})
}
