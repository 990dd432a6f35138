package nodeapi

import (
	"context"
	"time"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// The calls that go with a change of many nodes. Only control planes serve them, and each answers
// the POST of the order of its name with an Outcome.
const (
	TurnPath    = "/v1/cluster/turn"
	DrainPath   = "/v1/nodes/drain"
	MarkPath    = "/v1/nodes/marks"
	PublishPath = "/v1/cluster/settings"
	// ImagePath takes a ClusterImage.
	ImagePath = "/v1/cluster/image"
)

// TurnTerm is how long a turn lasts unless it is taken again.
const TurnTerm = 2 * time.Minute

// TurnOrder takes, keeps or gives up the right to restart the cluster's nodes. While another has
// that, it fails with CodeConflict.
type TurnOrder struct {
	Holder string `json:"holder"`
	// What tells whoever is refused who has the turn, and for what.
	What    string `json:"what"`
	Release bool   `json:"release,omitempty"`
}

// DrainOrder cordons a node and evicts the pods that something would start elsewhere. It does neither
// if no other node could take them. With Undo, it lifts a cordon that a DrainOrder has set.
type DrainOrder struct {
	Name  string        `json:"name"`
	Limit time.Duration `json:"limit"`
	Undo  bool          `json:"undo,omitempty"`
}

// Marks are the labels and taints that the cluster file gives a Node.
type Marks struct {
	Labels map[string]string  `json:"labels,omitempty"`
	Taints []nodeconfig.Taint `json:"taints,omitempty"`
}

// MarkOrder takes a Node from one set of marks to another. It leaves alone what neither names.
type MarkOrder struct {
	Name string `json:"name"`
	From Marks  `json:"from"`
	To   Marks  `json:"to"`
}

// PublishOrder stores settings for the machines that join later. It has either of the two fields.
type PublishOrder struct {
	// Settings are stored under their revision.
	Settings *nodeconfig.Settings `json:"settings,omitempty"`
	// Current maps each nodeconfig.Config.SettingsKey to a stored revision. Other revisions go, unless a node has them.
	Current map[string]string `json:"current,omitempty"`
	// DryRun gives an Outcome without actions if the cluster has that already.
	DryRun bool `json:"dryRun,omitempty"`
}

// ClusterImage is the image that the last upgrade or rollback of the whole cluster ended with.
type ClusterImage struct {
	Slot
	// Replaces lists other profiles whose machines take this image when they join.
	Replaces []string `json:"replaces,omitempty"`
}

// Turn takes, keeps or gives up the turn.
func (c *Client) Turn(ctx context.Context, order TurnOrder) (Outcome, error) {
	return give(ctx, c, TurnPath, CallTimeout, order)
}

// Drain drains a node, or undoes that.
func (c *Client) Drain(ctx context.Context, order DrainOrder) (Outcome, error) {
	return give(ctx, c, DrainPath, 0, order)
}

// Mark changes a Node's labels and taints.
func (c *Client) Mark(ctx context.Context, order MarkOrder) (Outcome, error) {
	return give(ctx, c, MarkPath, CallTimeout, order)
}

// Publish stores settings in the cluster.
func (c *Client) Publish(ctx context.Context, order PublishOrder) (Outcome, error) {
	return give(ctx, c, PublishPath, CallTimeout, order)
}

// SetImage records the cluster's image.
func (c *Client) SetImage(ctx context.Context, image ClusterImage) (Outcome, error) {
	return give(ctx, c, ImagePath, CallTimeout, image)
}
