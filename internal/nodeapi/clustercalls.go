package nodeapi

import (
	"context"
	"net/http"
	"time"
)

// Nodes asks a control plane for the state of every node.
func (c *Client) Nodes(ctx context.Context) (Nodes, error) {
	return fetch[Nodes](ctx, c, request{method: http.MethodGet, path: NodesPath, timeout: CallTimeout})
}

// Bootstrap makes a control plane stand for founder.
func (c *Client) Bootstrap(ctx context.Context, order BootstrapOrder) (Outcome, error) {
	return give(ctx, c, BootstrapPath, LongTimeout, order)
}

// Remove takes a node out of the cluster.
func (c *Client) Remove(ctx context.Context, order RemovalOrder) (Outcome, error) {
	return give(ctx, c, RemovalPath, order.Timeout(), order)
}

// SetPeers changes which machines may be control planes.
func (c *Client) SetPeers(ctx context.Context, order PeersOrder) (Outcome, error) {
	return give(ctx, c, PeersPath, CallTimeout, order)
}

// SetCredentials hands the cluster new role credentials, or revokes old ones.
func (c *Client) SetCredentials(ctx context.Context, order CredentialsOrder) (Outcome, error) {
	return give(ctx, c, CredentialsPath, CallTimeout, order)
}

func give[T any](ctx context.Context, c *Client, path string, timeout time.Duration, order T) (Outcome, error) {
	return fetch[Outcome](ctx, c, request{method: http.MethodPost, path: path, timeout: timeout, body: plain(order)})
}
