package etcd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	// callLimit is above the 7 seconds after which etcd gives up itself, with a reason.
	callLimit = 10 * time.Second
	maxAnswer = 4 << 20
)

// ErrGatewayOff means that etcd runs with --enable-grpc-gateway=false.
var ErrGatewayOff = errors.New("etcd's gRPC gateway is off; remove enable-grpc-gateway from components.etcd")

// Client calls one member of etcd. It is a Cluster.
type Client struct {
	addr netip.Addr
	http *http.Client
}

// NewClient returns a client of the member at addr. The transport holds a certificate from etcd's CA.
func NewClient(addr netip.Addr, transport http.RoundTripper) *Client {
	return &Client{addr: addr, http: &http.Client{Transport: transport}}
}

// memberRequest holds the fields of all calls about members.
type memberRequest struct {
	ID           uint64   `json:"ID,string,omitempty"`
	PeerURLs     []string `json:"peerURLs,omitempty"`
	IsLearner    bool     `json:"isLearner,omitempty"`
	Linearizable bool     `json:"linearizable,omitempty"`
}

// Members returns the members as a quorum knows them.
func (c *Client) Members(ctx context.Context) ([]Member, error) {
	members, err := c.member(ctx, "list", memberRequest{Linearizable: true})
	// An election ends the reads that wait for it, and is no loss of quorum.
	if says(err, "leader changed") {
		return c.member(ctx, "list", memberRequest{Linearizable: true})
	}
	return members, err
}

// AddLearner adds a member without a vote, and returns all.
func (c *Client) AddLearner(ctx context.Context, peerURL string) ([]Member, error) {
	return c.member(ctx, "add", memberRequest{PeerURLs: []string{peerURL}, IsLearner: true})
}

// Promote gives a learner a vote.
func (c *Client) Promote(ctx context.Context, id uint64) error {
	_, err := c.member(ctx, "promote", memberRequest{ID: id})
	if says(err, "in sync with leader") {
		return ErrLearnerBehind
	}
	return err
}

// RemoveMember removes a member, with no checks but etcd's own.
func (c *Client) RemoveMember(ctx context.Context, id uint64) error {
	_, err := c.member(ctx, "remove", memberRequest{ID: id})
	return err
}

// Move sets the peer URL of a lone member.
func (c *Client) Move(ctx context.Context, peerURL string) error {
	members, err := c.member(ctx, "list", memberRequest{})
	if err != nil {
		return err
	}
	if len(members) != 1 {
		return fmt.Errorf("etcd has %d members, and only a lone one may move; give the machine its former address back, or replace it with `imgctl node replace`", len(members))
	}
	moved := memberRequest{ID: members[0].ID, PeerURLs: []string{peerURL}}
	if slices.Equal(members[0].PeerURLs, moved.PeerURLs) {
		return nil
	}
	_, err = c.member(ctx, "update", moved)
	return err
}

func (c *Client) member(ctx context.Context, verb string, request memberRequest) ([]Member, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	answer, err := post[struct{ Members []Member }](ctx, c, "/v3/cluster/member/"+verb, body)
	if says(err, justConnected) {
		return nil, fmt.Errorf("%w: too few of its voters have been connected for 5 seconds", err)
	}
	return answer.Members, err
}

// justConnected is etcd's refusal to change its members within 5 seconds of a needed voter's connecting.
const justConnected = "unhealthy cluster"

// says goes by etcd's words, as its refusals share their codes.
func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

func post[T any](ctx context.Context, c *Client, path string, request []byte) (T, error) {
	var answer T
	body, err := c.open(ctx, http.MethodPost, path, request)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxAnswer)).Decode(&answer); err != nil {
		return answer, fmt.Errorf("read etcd's answer: %w", err)
	}
	return answer, nil
}

func (c *Client) open(ctx context.Context, method, path string, request []byte) (io.ReadCloser, error) {
	url := "https://" + netip.AddrPortFrom(c.addr, clientPort).String() + path
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	// A call that streams wraps its failure in "error".
	var failure struct {
		Message string
		Error   struct{ Message string }
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(&failure)
	if message := failure.Message + failure.Error.Message; message != "" {
		return nil, errors.New(message)
	}
	if resp.StatusCode == http.StatusNotFound {
		return nil, ErrGatewayOff
	}
	return nil, fmt.Errorf("etcd answered %s", resp.Status)
}
