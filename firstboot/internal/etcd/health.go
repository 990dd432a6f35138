package etcd

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	statusLimit = 2 * time.Second
	peerLimit   = 4 * time.Second
	probeTries  = 3
	probePause  = 500 * time.Millisecond
)

// linkMetric appears when a member first connects to this one. At 0 that member is away. More proves
// nothing: until it restarts, an etcd that has joined counts twice those that helped it catch up.
var linkMetric = regexp.MustCompile(`^etcd_network_active_peers\{.*Remote="([0-9a-f]+)".*\} (\S+)$`)

type status struct {
	Header struct {
		MemberID uint64 `json:"member_id,string"`
	} `json:"header"`
	Leader    uint64 `json:"leader,string"`
	IsLearner bool   `json:"isLearner"`
	Version   string `json:"version"`
	DBSize    int64  `json:"dbSize,string"`
}

// Status says what part the member plays. It takes two seconds at most.
func (c *Client) Status(ctx context.Context) nodeapi.EtcdStatus {
	s, err := c.status(ctx)
	if err != nil {
		return nodeapi.EtcdStatus{State: nodeapi.EtcdDown}
	}
	return nodeapi.EtcdStatus{State: s.state(), MemberID: hexID(s.Header.MemberID)}
}

func (s status) state() nodeapi.EtcdState {
	switch {
	case s.Leader == 0:
		return nodeapi.EtcdNoQuorum
	case s.IsLearner:
		return nodeapi.EtcdLearner
	case s.Leader == s.Header.MemberID:
		return nodeapi.EtcdLeader
	}
	return nodeapi.EtcdVoter
}

func (c *Client) status(ctx context.Context) (status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	return post[status](ctx, c, "/v3/maintenance/status", []byte("{}"))
}

// Probe asks each member itself, several times if need be. One that stays silent is still Ailing
// while this member's etcd has a link to it and its peer port answers, or if that etcd cannot say.
func (c *Client) Probe(ctx context.Context, members []Member) []Health {
	health := make([]Health, len(members))
	var probes sync.WaitGroup
	for i, m := range members {
		probes.Go(func() { health[i] = c.probe(ctx, m) })
	}
	probes.Wait()
	links := sync.OnceValues(func() (map[string]Health, error) { return c.links(ctx) })
	for i, m := range members {
		if health[i] != Unseen {
			continue
		}
		health[i] = Ailing
		if known, err := links(); err == nil {
			if health[i] = known[hexID(m.ID)]; health[i] == Ailing && c.silentToPeers(ctx, m) {
				health[i] = Inactive
			}
		}
	}
	return health
}

// silentToPeers reports whether nothing answers at a member's peer port, not even to refuse this client.
func (c *Client) silentToPeers(ctx context.Context, m Member) bool {
	if !m.address().IsValid() {
		return false
	}
	limited, cancel := context.WithTimeout(ctx, peerLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(limited, http.MethodGet, PeerURL(m.address())+"/version", nil)
	if err != nil {
		return false
	}
	response, err := c.http.Do(request)
	if err == nil {
		_ = response.Body.Close()
		return false
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return ctx.Err() == nil && (limited.Err() != nil || ok && failure.Op == "dial")
}

func (c *Client) probe(ctx context.Context, m Member) Health {
	member := Client{addr: m.address(), http: c.http}
	if !member.addr.IsValid() {
		return Unseen
	}
	health := Unseen
	for try := 1; ; try++ {
		if s, err := member.status(ctx); err == nil && s.Header.MemberID == m.ID {
			if s.Leader != 0 {
				return Healthy
			}
			health = Ailing
		}
		if try == probeTries {
			return health
		}
		select {
		case <-ctx.Done():
			return Ailing
		case <-time.After(probePause):
		}
	}
}

// links returns, by hexadecimal ID, how this member's etcd sees those that have ever connected to it.
func (c *Client) links(ctx context.Context) (map[string]Health, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	body, err := c.open(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	links := map[string]Health{}
	lines := bufio.NewScanner(io.LimitReader(body, maxAnswer))
	for lines.Scan() {
		if match := linkMetric.FindStringSubmatch(lines.Text()); match != nil {
			links[match[1]] = Ailing
			if match[2] == "0" {
				links[match[1]] = Inactive
			}
		}
	}
	return links, lines.Err()
}
