package nodeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/imgctl/imgctl/internal/pki"
)

const (
	callTimeout = time.Minute
	maxAnswer   = 1 << 20
)

// Client calls one node.
type Client struct {
	host, port string
	http       *http.Client
}

// NewClient returns a client of the node at addr: a host, with or without a port.
func NewClient(addr string, cred pki.Credential) *Client {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		host, port = strings.Trim(addr, "[]"), strconv.Itoa(Port)
	}
	return &Client{host: host, port: port, http: &http.Client{
		Timeout:   callTimeout,
		Transport: &http.Transport{TLSClientConfig: cred.ClientTLS(), IdleConnTimeout: 30 * time.Second},
	}}
}

// Status asks how far the node has come.
func (c *Client) Status(ctx context.Context) (Status, error) {
	var status Status
	err := c.call(ctx, http.MethodGet, StatusPath, nil, &status)
	return status, err
}

func (c *Client) call(ctx context.Context, method, path string, body []byte, answer any) error {
	addr := net.JoinHostPort(c.host, c.port)
	req, err := http.NewRequestWithContext(ctx, method, "https://"+addr+path, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("node address %q: %w", addr, err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if err != nil {
		return explain(addr, errors.Unwrap(err))
	}
	defer func() { _ = resp.Body.Close() }()

	decoder := json.NewDecoder(io.LimitReader(resp.Body, maxAnswer))
	if resp.StatusCode != http.StatusOK {
		refusal := &Error{}
		if decoder.Decode(refusal) != nil || refusal.Message == "" {
			refusal = &Error{Code: CodeInternal, Message: resp.Status}
		}
		return fmt.Errorf("node %s: %w", addr, refusal)
	}
	if err := decoder.Decode(answer); err != nil {
		return fmt.Errorf("node %s: read its answer: %w", addr, err)
	}
	return nil
}

// explain tells a node that is not there from one that does not share our secrets.
func explain(addr string, err error) error {
	op, isNet := errors.AsType[*net.OpError](err)
	timeout, isTimeout := errors.AsType[net.Error](err)
	switch {
	case isNet && op.Op == "remote error":
		return fmt.Errorf("node %s refused the credential: %w; check that the node has this cluster's Ignition config, and its clock", addr, err)
	case isNet, isTimeout && timeout.Timeout(), errors.Is(err, io.EOF):
		return fmt.Errorf("node %s does not answer: %w; check the address, and look at the node's console", addr, err)
	}
	return fmt.Errorf("node %s: %w", addr, err)
}
