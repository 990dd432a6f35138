package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/firstboot/internal/member"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// What is recorded of this node's etcd, in this order.
const (
	// seated means that the cluster has added it as a learner.
	seated = "etcd/seated"
	// formed means that it has run, and its data is on disk. That data is never touched again.
	formed = "formed"
	// membersWritten means that its static pod has the state's EtcdMembers.
	membersWritten = "etcd/members"
	voter          = "etcd/voter"
)

const (
	etcdData     = "/var/lib/etcd/member"
	etcdSetAside = "/var/lib/etcd/unformed"
	// etcdMark tells the data that counts from the empty folders that etcd makes whenever it starts.
	etcdMark = etcdData + "/imgctl-formed"

	// etcdLimit doubles each time that it is reached: a learner answers only once it has all the data.
	etcdLimit = 4 * time.Minute
	// reseatEvery is how often a learner that does not start checks that the members are the same.
	reseatEvery = 15 * time.Second
)

// startEtcd starts the kubelet, which starts etcd, and returns once that has a vote.
func (n *Node) startEtcd(ctx context.Context) error {
	if !n.Store.Get().IsDone(formed) || n.lostEtcdData() {
		n.Progress.Detail("etcd's first start")
		if err := n.formEtcd(ctx); err != nil {
			return err
		}
	}
	// Left to the kubelet, the founder's etcd could restart in the middle of the API server's start.
	if !n.Store.Get().IsDone(membersWritten) {
		if err := n.stopControlPlane(ctx); err != nil {
			return err
		}
	}
	if err := n.writeMembers(ctx); err != nil {
		return err
	}
	if err := n.Root.Symlink(etcdMark, formedGate); err != nil {
		return err
	}
	if err := n.Root.Remove(foundingGate); err != nil {
		return err
	}
	if err := n.startKubelet(ctx); err != nil {
		return err
	}
	return n.once(voter, func() error {
		return n.awaitSeat(ctx, "a vote in etcd", func() (bool, error) {
			seat, err := n.askForSeat(ctx, true)
			return seat.Voter, err
		})
	})
}

func (n *Node) lostEtcdData() bool { return n.Store.Get().IsDone(formed) && !n.Root.Exists(etcdMark) }

func (n *Node) hasEtcdData() bool { return n.Root.Exists(etcdData) && !n.lostEtcdData() }

// formEtcd takes etcd from no data to data that counts.
func (n *Node) formEtcd(ctx context.Context) error {
	founding := len(n.Store.Get().EtcdMembers) == 0
	if !n.Root.Exists(foundingGate) {
		if err := n.prepareFirstStart(ctx, founding); err != nil || n.Store.Get().IsDone(formed) {
			return err
		}
	}
	if err := n.startKubelet(ctx); err != nil {
		return err
	}
	seatedAt := time.Now()
	err := n.awaitKubelet(ctx, etcdLimit<<min(n.etcdTimeouts, 6), func() string {
		if state := n.clients.Load().etcd.Status(ctx).State; state != nodeapi.EtcdDown && state != nodeapi.EtcdNoQuorum {
			return ""
		}
		// etcd exits if a member has come or gone since the seat was given. A failure here ends in the limit.
		if !founding && time.Since(seatedAt) >= reseatEvery {
			seatedAt = time.Now()
			if n.takeSeat(ctx) == nil {
				_ = n.writeMembers(ctx)
			}
		}
		return "etcd to start"
	})
	if err != nil {
		if !founding && !errors.Is(err, sequence.ErrRestart) {
			n.etcdTimeouts++
			err = errors.Join(err, n.Root.Remove(foundingGate))
		}
		return err
	}
	n.System.Sync()
	if err := n.Root.WriteFile(etcdMark, nil, 0o600); err != nil {
		return err
	}
	return n.Store.Update(func(s *state.State) {
		s.Done = append(without(s.Done, seated), formed)
		if founding {
			s.EtcdMembers = map[string]string{s.Name: etcd.PeerURL(s.Addresses[0])}
			s.Done = append(s.Done, voter)
		}
	})
}

// prepareFirstStart opens the kubelet's gate for this boot, unless lost data comes back meanwhile.
func (n *Node) prepareFirstStart(ctx context.Context, founding bool) error {
	if err := n.stopControlPlane(ctx); err != nil {
		return err
	}
	lost := n.lostEtcdData()
	if lost && (founding || !n.knowsOtherControlPlanes()) {
		return sequence.Stuck(fmt.Errorf("etcd's data, %s, is gone, and starting without it would make an empty cluster; restore it with its file %s, or %s",
			etcdData, path.Base(etcdMark), startOver))
	}
	if err := n.setUnformedAside(); err != nil {
		return err
	}
	if lost {
		n.Progress.Note("etcd's data, " + etcdData + ", is gone; asking the other control planes for a new place")
	}
	if !founding {
		err := n.awaitSeat(ctx, "a place in etcd", func() (bool, error) {
			if lost && !n.lostEtcdData() {
				return true, nil
			}
			return true, n.takeSeat(ctx)
		})
		if err != nil || n.Store.Get().IsDone(formed) {
			return err
		}
		if err := n.setUnformedAside(); err != nil {
			return err
		}
		if err := n.writeMembers(ctx); err != nil {
			return err
		}
	}
	return n.Root.WriteFile(foundingGate, nil, 0o644)
}

// setUnformedAside moves data that has held no object and cast no vote: etcd cannot resume from
// every point of its first start.
func (n *Node) setUnformedAside() error {
	if n.Store.Get().IsDone(formed) || !n.Root.Exists(etcdData) {
		return nil
	}
	n.Progress.Note("etcd's first start was cut short; moving its data to " + etcdSetAside)
	if err := n.Root.Remove(etcdSetAside); err != nil {
		return err
	}
	return os.Rename(n.Root.Path(etcdData), n.Root.Path(etcdSetAside))
}

func (n *Node) knowsOtherControlPlanes() bool {
	known := n.Store.Get()
	return known.OtherControlPlanes || !n.isFounder() || len(known.Record.ControlPlanes) > 1
}

// takeSeat forgets an earlier membership only once the cluster has given it up: until then, data
// that comes back, such as on a disk that failed to mount, is still a voter's.
func (n *Node) takeSeat(ctx context.Context) error {
	seat, err := n.askForSeat(ctx, false)
	if known := n.Store.Get(); err != nil || known.IsDone(seated) && maps.Equal(known.EtcdMembers, seat.Members) {
		return err
	}
	if len(seat.Members) < 2 {
		return errors.New("the cluster named no other etcd member to join")
	}
	return n.Store.Update(func(s *state.State) {
		s.EtcdMembers, s.Done = seat.Members, append(without(s.Done, seated, formed, membersWritten, voter), seated)
	})
}

func (n *Node) askForSeat(ctx context.Context, running bool) (nodeapi.EtcdSeat, error) {
	known := n.Store.Get()
	request := nodeapi.EtcdRequest{Name: known.Name, ClusterID: known.Cluster.ID, Running: running}
	return member.Call(ctx, n.Member, func(p member.Peer) (nodeapi.EtcdSeat, error) { return p.Etcd(ctx, request) })
}

func (n *Node) awaitSeat(ctx context.Context, what string, ask func() (granted bool, err error)) error {
	return n.Progress.AwaitPeers(ctx, peersLimit, func() (string, error) {
		if err := n.tend(ctx); err != nil {
			return "", err
		}
		if granted, err := ask(); err != nil || granted {
			return patiently(what, err)
		}
		return what, nil
	})
}

// writeMembers makes etcd start only as part of its cluster.
func (n *Node) writeMembers(ctx context.Context) error {
	return n.once(membersWritten, func() error {
		if err := n.writeFiles(ctx); err != nil {
			return err
		}
		return n.runPhase(ctx, etcdPhase)
	})
}
