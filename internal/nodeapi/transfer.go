package nodeapi

import (
	"context"
	"io"
	"net/http"

	"github.com/imgctl/imgctl/internal/pki"
)

// The calls that carry an image, in the forms of package delta. They last as long as data flows.
const (
	// InventoryPath answers POST with the inventory of the node's slots.
	InventoryPath = "/v1/slots/inventory"
	// StagePath answers the POST of a delta with an Outcome, once the idle slot holds that image.
	StagePath = "/v1/slots/idle"
	// RunningImagePath answers a machine's POST of its inventory with the delta to the image that the control plane runs.
	RunningImagePath = "/v1/join/image"
)

// Inventory has the node list the blocks that it has, and hands the list to read.
func (c *Client) Inventory(ctx context.Context, read func(io.Reader) error) error {
	return c.download(ctx, request{method: http.MethodPost, path: InventoryPath, anyNode: true}, read)
}

// Stage sends what write gives to the node's idle slot. write may be called again if the node is busy.
func (c *Client) Stage(ctx context.Context, write func(io.Writer) error) (Outcome, error) {
	return fetch[Outcome](ctx, c, request{method: http.MethodPost, path: StagePath, anyNode: true, upload: write})
}

// RunningImage sends an inventory, and hands the delta to read.
func (c *Client) RunningImage(ctx context.Context, write func(io.Writer) error, read func(io.Reader) error) error {
	return c.download(ctx, request{method: http.MethodPost, path: RunningImagePath, timeout: ImageTimeout, upload: write}, read)
}

func (c *Client) download(ctx context.Context, r request, read func(io.Reader) error) error {
	return c.do(ctx, r, func(resp *http.Response, _ pki.Identity) error { return read(stream{resp}) })
}
