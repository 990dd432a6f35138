package etcd

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Remove removes the member at addr, if there is one, unless that would cost etcd its quorum.
// Its errors are *nodeapi.Error.
func Remove(ctx context.Context, cluster Cluster, addr netip.Addr, dryRun bool) (nodeapi.Outcome, error) {
	const tries = 8 // A second apart, they outlast justConnected.
	for try := 1; ; try++ {
		outcome, err := checkAndRemove(ctx, cluster, addr, dryRun)
		if try == tries || !says(err, justConnected) {
			return outcome, err
		}
		select {
		case <-ctx.Done():
			return outcome, err
		case <-time.After(time.Second):
		}
	}
}

func checkAndRemove(ctx context.Context, cluster Cluster, addr netip.Addr, dryRun bool) (nodeapi.Outcome, error) {
	members, err := list(ctx, cluster)
	if err != nil {
		return nodeapi.Outcome{}, err
	}
	member, found := memberAt(members, addr)
	if !found {
		return nodeapi.Outcome{}, nil
	}
	rest := countVoters(members, cluster.Probe(ctx, members), member.ID)
	if rest.total == 0 {
		return nodeapi.Outcome{}, nodeapi.Errorf(nodeapi.CodeConflict, "%s is etcd's last voter, and the cluster would end with it; add another control plane first", member)
	}
	if !rest.haveQuorum() {
		return nodeapi.Outcome{}, nodeapi.Errorf(nodeapi.CodeConflict, "without %s, etcd would have no quorum: %s", member, rest)
	}
	outcome := nodeapi.Outcome{Actions: []string{fmt.Sprintf("remove etcd's member %s (ID %s)", member, hexID(member.ID))}}
	if !dryRun {
		if err := removeOnce(ctx, cluster, member); err != nil {
			return nodeapi.Outcome{}, err
		}
		// The others are asked themselves, as the member that was removed may be the one that cluster leads to.
		others := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.ID == member.ID })
		rest = countVoters(others, cluster.Probe(ctx, others), member.ID)
	}
	switch {
	case !rest.haveQuorum():
		outcome.Warnings = []string{fmt.Sprintf("etcd shows no quorum since the removal: %s", rest)}
	case !member.IsLearner && rest.healthy() == rest.quorum():
		outcome.Warnings = []string{fmt.Sprintf("etcd is left with %d of %d voters healthy, and stops if one more fails", rest.healthy(), rest.total)}
	}
	return outcome, nil
}

// removeOnce goes by ID, which etcd never uses again, so a late repeat cannot hit a successor.
func removeOnce(ctx context.Context, cluster Cluster, member Member) error {
	failure := cluster.RemoveMember(ctx, member.ID)
	if failure == nil {
		return nil
	}
	if members, err := cluster.Members(ctx); err == nil && !slices.ContainsFunc(members, func(m Member) bool { return m.ID == member.ID }) {
		return nil
	}
	return nodeapi.Errorf(nodeapi.CodeNotReady, "etcd has not confirmed the removal of %s (%v); try again in a few seconds", member, failure)
}

type voters struct {
	total     int
	unhealthy []string
}

func countVoters(members []Member, health []Health, without uint64) voters {
	var v voters
	for i, m := range members {
		if m.IsLearner || m.ID == without {
			continue
		}
		v.total++
		if health[i] != Healthy {
			v.unhealthy = append(v.unhealthy, m.String())
		}
	}
	return v
}

func (v voters) healthy() int     { return v.total - len(v.unhealthy) }
func (v voters) quorum() int      { return v.total/2 + 1 }
func (v voters) haveQuorum() bool { return v.healthy() >= v.quorum() }

func (v voters) String() string {
	if v.total == 0 {
		return "there is no other voter"
	}
	return fmt.Sprintf("%d of the other %d voters must be healthy; first bring back or replace %s", v.quorum(), v.total, strings.Join(v.unhealthy, ", "))
}
