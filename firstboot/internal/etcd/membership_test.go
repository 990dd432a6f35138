package etcd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// fake is a Cluster whose member N has the name cpN and the address 192.0.2.N.
type fake struct {
	members []Member
	health  map[uint64]Health
	changes []string
	// listErr fails Members; changeErr is returned by a change that is made all the same.
	listErr, changeErr error
}

func at(n int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}) }

// newFake takes a word for each member: voter, learner or new, and a health other than Healthy.
func newFake(members string) *fake {
	f := &fake{health: map[uint64]Health{}}
	for i, word := range strings.Fields(members) {
		kind, health, _ := strings.Cut(word, ":")
		m := Member{ID: uint64(i + 1), PeerURLs: []string{PeerURL(at(i + 1))}, IsLearner: kind != "voter"}
		if kind != "new" {
			m.Name = fmt.Sprint("cp", i+1)
		}
		f.members = append(f.members, m)
		f.health[m.ID] = map[string]Health{"": Healthy, "ailing": Ailing, "inactive": Inactive, "unseen": Unseen}[health]
	}
	return f
}

func (f *fake) Members(context.Context) ([]Member, error) { return slices.Clone(f.members), f.listErr }

func (f *fake) Probe(_ context.Context, members []Member) []Health {
	var health []Health
	for _, m := range members {
		health = append(health, f.health[m.ID])
	}
	return health
}

func (f *fake) AddLearner(_ context.Context, peerURL string) ([]Member, error) {
	f.changes = append(f.changes, "add")
	f.members = append(f.members, Member{ID: 99, PeerURLs: []string{peerURL}, IsLearner: true})
	return slices.Clone(f.members), f.changeErr
}

func (f *fake) Promote(_ context.Context, id uint64) error {
	f.changes = append(f.changes, fmt.Sprint("promote ", id))
	f.members[id-1].IsLearner = false
	return f.changeErr
}

func (f *fake) RemoveMember(_ context.Context, id uint64) error {
	f.changes = append(f.changes, fmt.Sprint("remove ", id))
	f.members = slices.DeleteFunc(f.members, func(m Member) bool { return m.ID == id })
	return f.changeErr
}

// refusal gives an error as "code: message".
func refusal(err error) string {
	var refused *nodeapi.Error
	if errors.As(err, &refused) {
		return string(refused.Code) + ": " + refused.Message
	}
	return fmt.Sprint(err)
}

func TestAdmit(t *testing.T) {
	fresh := Candidate{Name: "cp3", Address: at(3)}
	withData, running, moved, namesake, late, gone := fresh, fresh, fresh, fresh, fresh, fresh
	withData.HasData, running.Running = true, true
	moved.Address, moved.FormerAddresses = at(9), []netip.Addr{at(3)}
	namesake.Address = at(9)
	late.Recheck = func(context.Context) (bool, error) { return true, nil }
	gone.Recheck = func(context.Context) (bool, error) { return false, errors.New("silent") }
	for name, tc := range map[string]struct {
		members          string
		candidate        Candidate
		changes, refusal string
		voter            bool
	}{
		"new":                   {members: "voter voter", candidate: fresh, changes: "add"},
		"asks again":            {members: "voter voter new:unseen", candidate: fresh},
		"not yet running":       {members: "voter voter learner", candidate: withData},
		"running":               {members: "voter voter learner", candidate: running, changes: "promote 3", voter: true},
		"died since":            {members: "voter voter learner:inactive", candidate: running, refusal: "not-ready: etcd's learner cp3"},
		"voter asks again":      {members: "voter voter voter:inactive", candidate: withData, voter: true},
		"second learner":        {members: "voter learner", candidate: fresh, refusal: "busy: control planes join one at a time, and etcd waits for its member cp2 at 192.0.2.2; if that machine is gone, run `imgctl node replace cp2`"},
		"wiped voter":           {members: "voter voter voter:inactive", candidate: fresh, changes: "remove 3,add"},
		"wiped before its name": {members: "voter voter new:inactive", candidate: fresh, changes: "remove 3,add"},
		"wiped and moved":       {members: "voter voter voter:unseen", candidate: moved, changes: "remove 3,add"},
		"predecessor lives":     {members: "voter voter voter:ailing", candidate: moved, refusal: "not-ready: cp3 has no etcd data, but"},
		"others lack quorum":    {members: "voter voter:inactive voter:inactive", candidate: fresh, refusal: "not-ready: etcd's stale member cp3"},
		"word is out of date":   {members: "voter voter voter:inactive", candidate: late, refusal: "not-ready: etcd's member cp3 at 192.0.2.3 stays, as"},
		"word is unconfirmed":   {members: "voter voter voter:inactive", candidate: gone, refusal: "not-ready: etcd's member cp3 at 192.0.2.3 stays until"},
		"name held elsewhere":   {members: "voter voter voter:inactive", candidate: namesake, refusal: "conflict: etcd already has a member cp3"},
		"data without a member": {members: "voter voter", candidate: withData, refusal: "conflict: cp3 has etcd data"},
	} {
		for _, lostAnswer := range []error{nil, errors.New("request timed out")} {
			f := newFake(tc.members)
			f.changeErr = lostAnswer
			seat, err := Admit(t.Context(), f, tc.candidate)
			if strings.Join(f.changes, ",") != tc.changes || (err == nil) != (tc.refusal == "") || !strings.HasPrefix(refusal(err), tc.refusal) {
				t.Errorf("%s: did %q and got %s", name, f.changes, refusal(err))
			}
			if err == nil && (seat.Voter != tc.voter || len(seat.Members) != 3 || seat.Members["cp3"] != PeerURL(tc.candidate.Address)) {
				t.Errorf("%s: the seat is %+v", name, seat)
			}
		}
	}
}

func TestASeatNamesEveryMemberOnce(t *testing.T) {
	f := newFake("voter voter new:unseen voter")
	f.members[1].Name = "cp1"
	seat, err := Admit(t.Context(), f, Candidate{Name: "cp4", Address: at(4), Running: true})
	want := map[string]string{"cp1": PeerURL(at(1)), "member-2": PeerURL(at(2)), "member-3": PeerURL(at(3)), "cp4": PeerURL(at(4))}
	if err != nil || !maps.Equal(seat.Members, want) {
		t.Errorf("got %v, %v", seat, err)
	}
}

func TestNothingChangesWithoutAQuorum(t *testing.T) {
	f := newFake("voter voter:inactive voter:inactive")
	f.listErr = errors.New("etcdserver: no leader")
	_, admitErr := Admit(t.Context(), f, Candidate{Name: "cp3", Address: at(3)})
	_, removeErr := Remove(t.Context(), f, at(3), false)
	_, activeErr := Active(t.Context(), f, at(3))
	for _, err := range []error{admitErr, removeErr, activeErr} {
		if !strings.HasPrefix(refusal(err), "not-ready: etcd has no quorum") || f.changes != nil {
			t.Errorf("did %q and got %s", f.changes, refusal(err))
		}
	}
}

func TestRemove(t *testing.T) {
	for name, tc := range map[string]struct {
		members, changes, refusal string
		warnings                  int
	}{
		"one of five":    {members: "voter voter voter voter voter", changes: "remove 1"},
		"one of three":   {members: "voter voter voter", changes: "remove 1", warnings: 1},
		"the dead one":   {members: "voter:inactive voter voter", changes: "remove 1", warnings: 1},
		"learner":        {members: "new:unseen voter", changes: "remove 1"},
		"no such member": {},
		"a needed one":   {members: "voter voter voter:inactive", refusal: "conflict: without cp1 at 192.0.2.1, etcd would have no quorum"},
		"last voter":     {members: "voter learner", refusal: "conflict: cp1 at 192.0.2.1 is etcd's last voter"},
	} {
		for dryRun, changes := range map[bool]string{false: tc.changes, true: ""} {
			f := newFake(tc.members)
			outcome, err := Remove(t.Context(), f, at(1), dryRun)
			if strings.Join(f.changes, ",") != changes || (err == nil) != (tc.refusal == "") || !strings.HasPrefix(refusal(err), tc.refusal) ||
				len(outcome.Warnings) != tc.warnings || (outcome.Actions == nil) != (tc.changes == "") {
				t.Errorf("%s, dry run %t: did %q and got %+v, %s", name, dryRun, f.changes, outcome, refusal(err))
			}
		}
	}
}

// settling refuses removals until a moment, as etcd does after a voter has connected.
type settling struct {
	*fake
	until time.Time
}

func (s settling) RemoveMember(ctx context.Context, id uint64) error {
	if time.Now().Before(s.until) {
		return errors.New("etcdserver: unhealthy cluster")
	}
	return s.fake.RemoveMember(ctx, id)
}

func TestRemoveWaitsForAVoterThatHasJustConnected(t *testing.T) {
	for lasts, want := range map[time.Duration]string{5 * time.Second: "<nil>", time.Minute: "not-ready: etcd has not confirmed"} {
		synctest.Test(t, func(t *testing.T) {
			_, err := Remove(t.Context(), settling{newFake("voter voter voter"), time.Now().Add(lasts)}, at(1), false)
			if !strings.HasPrefix(refusal(err), want) {
				t.Errorf("refused for %s: got %s", lasts, refusal(err))
			}
		})
	}
}
