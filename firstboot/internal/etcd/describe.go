package etcd

import (
	"context"
	"sync"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Describe lists the members that this one knows, with what each says of itself. It needs no quorum.
func (c *Client) Describe(ctx context.Context) ([]nodeapi.EtcdMember, error) {
	members, err := c.member(ctx, "list", memberRequest{})
	described := make([]nodeapi.EtcdMember, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() {
			d := nodeapi.EtcdMember{ID: hexID(m.ID), Name: m.Name, PeerURLs: m.PeerURLs, State: nodeapi.EtcdDown}
			if s, err := NewClient(m.address(), c.http.Transport).status(ctx); err == nil && s.Header.MemberID == m.ID {
				d.State, d.Version, d.Size = s.state(), s.Version, s.DBSize
			}
			described[i] = d
		})
	}
	asking.Wait()
	return described, err
}
