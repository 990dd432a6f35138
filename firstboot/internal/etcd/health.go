package etcd

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/imgctl/imgctl/internal/nodeapi"
)

const (
	statusLimit = 2 * time.Second
	probeTries  = 3
	probePause  = 500 * time.Millisecond
)

// linkMetric appears when a member first connects to this one, and is 0 while it is away.
var linkMetric = regexp.MustCompile(`^etcd_network_active_peers\{.*Remote="([0-9a-f]+)".*\} (\S+)$`)

type status struct {
	Header struct {
		MemberID uint64 `json:"member_id,string"`
	} `json:"header"`
	Leader    uint64 `json:"leader,string"`
	IsLearner bool   `json:"isLearner"`
}

// Status says what part the member plays. It takes two seconds at most.
func (c *Client) Status(ctx context.Context) nodeapi.EtcdStatus {
	s, err := c.status(ctx)
	if err != nil {
		return nodeapi.EtcdStatus{State: nodeapi.EtcdDown}
	}
	state := nodeapi.EtcdVoter
	switch {
	case s.Leader == 0:
		state = nodeapi.EtcdNoQuorum
	case s.IsLearner:
		state = nodeapi.EtcdLearner
	case s.Leader == s.Header.MemberID:
		state = nodeapi.EtcdLeader
	}
	return nodeapi.EtcdStatus{State: state, MemberID: hexID(s.Header.MemberID)}
}

func (c *Client) status(ctx context.Context) (status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	return post[status](ctx, c, "/v3/maintenance/status", []byte("{}"))
}

// Probe asks each member itself, several times if need be. One that stays silent is still Ailing
// while this member's etcd has a link to it, or cannot say.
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
			health[i] = known[hexID(m.ID)]
		}
	}
	return health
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
