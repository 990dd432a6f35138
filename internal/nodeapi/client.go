package nodeapi

import (
	"net"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/internal/pki"
)

// Client calls one node, never through a proxy. Each call has a connection of its own and a deadline,
// and waits its turn while the node is too busy. Calls that only control planes serve are never sent
// to a worker.
type Client struct {
	host, port        string
	credential        pki.Credential
	machine           *pki.MachineKey
	onlyControlPlanes bool
	oldest            int
}

// Option changes a Client.
type Option func(*Client)

// AsMachine gives the key that signs Join, Etcd and Sync.
func AsMachine(key pki.MachineKey) Option { return func(c *Client) { c.machine = &key } }

// OnlyControlPlanes refuses a node that is a worker, whatever the call.
func OnlyControlPlanes() Option { return func(c *Client) { c.onlyControlPlanes = true } }

// NotBefore refuses a node whose credential is of an earlier generation.
func NotBefore(oldestGeneration int) Option { return func(c *Client) { c.oldest = oldestGeneration } }

// NewClient returns a client of the node at addr: a host, with or without a port.
func NewClient(addr string, cred pki.Credential, options ...Option) *Client {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		host, port = strings.Trim(addr, "[]"), strconv.Itoa(Port)
	}
	client := &Client{host: host, port: port, credential: cred}
	for _, option := range options {
		option(client)
	}
	return client
}

func (c *Client) addr() string { return net.JoinHostPort(c.host, c.port) }
