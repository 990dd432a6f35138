package nodeapi

import "time"

// How long calls may take. The client and the node both hold to them.
const (
	// QuickTimeout is for Status and Ask, which a node answers from memory.
	QuickTimeout = 20 * time.Second
	// CallTimeout is for the calls that need Kubernetes, etcd or other nodes.
	CallTimeout = 2 * time.Minute
	// LongTimeout is for Bootstrap, SaveSnapshot and SupportBundle, and for Remove apart from its Drain.
	LongTimeout = 10 * time.Minute
	// ImageTimeout is for RunningImage. Without it, a slow joiner would hold a control plane's turn at
	// sending its image for ever, and a hung control plane its joiner.
	ImageTimeout = 2 * time.Hour
)

// Timeout is how long the order may take.
func (o RemovalOrder) Timeout() time.Duration { return max(LongTimeout, LongTimeout+o.Drain) }

// Timeout is how long the request may take. Zero means for ever.
func (r LogsRequest) Timeout() time.Duration {
	if r.Follow {
		return 0
	}
	return CallTimeout
}
