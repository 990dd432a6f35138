package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/facts"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/manifests"
)

const portLimit = time.Minute

// identity refuses a config that this machine cannot serve.
func (n *Node) identity(ctx context.Context) error {
	// `firstbootd host` has tried this, but cannot hold a join back if it fails.
	if err := n.GuardMetadata(n.Config); err != nil {
		return fmt.Errorf("keep pods from the cloud's user data: %w", err)
	}
	known := n.Store.Get()
	if known.Removed {
		return n.retire(ctx)
	}
	if known.Cluster != nil && known.Cluster.Name != n.Config.Cluster {
		return sequence.Stuck(fmt.Errorf("this disk belongs to cluster %s, but its config is for %s; put the old config back, or %s",
			known.Cluster.Name, n.Config.Cluster, startOver))
	}
	if err := manifests.Supported(n.Config, n.Image); err != nil {
		return sequence.Stuck(err)
	}
	return n.matchPorts(ctx)
}

// matchPorts waits for the links that the config names, since drivers load late. A member goes on
// without them, as does a bond with another link: a dead card must not keep a cluster down.
func (n *Node) matchPorts(ctx context.Context) error {
	start, member := time.Now(), n.Store.Get().Cluster != nil
	return n.Progress.Await(ctx, portLimit, func() (string, error) {
		ports, err := n.System.Ports()
		if err != nil {
			return "", err
		}
		mismatches := facts.MatchPorts(ports, n.Config)
		for _, m := range mismatches {
			if time.Since(start) < linkGrace || !member && !m.Degraded {
				return m.Wanted, nil
			}
		}
		for _, m := range mismatches {
			n.Progress.Note("going on without " + m.Wanted)
		}
		return "", nil
	})
}
