package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/etcd"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

type fakeEtcd struct {
	members []etcd.Member
	// dead is by peer URL.
	dead       map[string]bool
	lastID     uint64
	noSnapshot bool
	state      nodeapi.EtcdState
}

func (e *fakeEtcd) Status(context.Context) nodeapi.EtcdStatus {
	return nodeapi.EtcdStatus{State: e.state}
}

func (e *fakeEtcd) Members(context.Context) ([]etcd.Member, error) {
	return slices.Clone(e.members), nil
}

func (e *fakeEtcd) Probe(_ context.Context, members []etcd.Member) (health []etcd.Health) {
	for _, m := range members {
		switch {
		case m.Name == "":
			health = append(health, etcd.Unseen)
		case e.dead[m.PeerURLs[0]]:
			health = append(health, etcd.Inactive)
		default:
			health = append(health, etcd.Healthy)
		}
	}
	return health
}

func (e *fakeEtcd) AddLearner(ctx context.Context, peerURL string) ([]etcd.Member, error) {
	e.lastID++
	delete(e.dead, peerURL)
	e.members = append(e.members, etcd.Member{ID: e.lastID + 1, PeerURLs: []string{peerURL}, IsLearner: true})
	return e.Members(ctx)
}

func (e *fakeEtcd) Promote(_ context.Context, id uint64) error {
	e.members[slices.IndexFunc(e.members, func(m etcd.Member) bool { return m.ID == id })].IsLearner = false
	return nil
}

func (e *fakeEtcd) RemoveMember(_ context.Context, id uint64) error {
	e.members = slices.DeleteFunc(e.members, func(m etcd.Member) bool { return m.ID == id })
	return nil
}

func (e *fakeEtcd) Snapshot(_ context.Context, w io.Writer) error {
	if _, err := fmt.Fprintf(w, "%d members", len(e.members)); err != nil || !e.noSnapshot {
		return err
	}
	return errors.New("the stream broke")
}
