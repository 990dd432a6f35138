package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/operate"
)

const (
	restartHealthTimeout = 5 * time.Minute
	rebootHealthTimeout  = 10 * time.Minute
	nodeTimeout          = 45 * time.Minute
)

// paceFlags are those of a command that changes one node after another.
type paceFlags struct {
	changeFlags
	pace      operate.Pace
	selection operate.Selection
	noDrain   bool
}

func (f *paceFlags) register(cmd *cobra.Command, healthTimeout time.Duration) {
	f.changeFlags.register(cmd)
	f.pace.MaxUnavailable, f.noDrain = 1, true
	cmd.Flags().DurationVar(&f.pace.HealthTimeout, "health-timeout", healthTimeout, "how long a node has to be healthy again, before it undoes the change")
	cmd.Flags().DurationVar(&f.pace.Timeout, "timeout", nodeTimeout, "how long to wait for one node")
}

func (f *paceFlags) registerBatches(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.pace.MaxUnavailable, "max-unavailable", 1, "how many workers change at once; control planes go one at a time")
}

func (f *paceFlags) registerNodes(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.selection.Nodes, "node", nil, "only the node of this `NAME`; may be repeated")
}

// registerReboots registers all that a command has which reboots nodes.
func (f *paceFlags) registerReboots(cmd *cobra.Command) {
	f.register(cmd, rebootHealthTimeout)
	f.registerBatches(cmd)
	f.registerNodes(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.selection.Pools, "pool", nil, "only the nodes of the pool of this `NAME`; may be repeated, and adds to --node")
	flags.DurationVar(&f.pace.Drain, "drain-timeout", 5*time.Minute, "how long a node's pods get to leave")
	flags.BoolVar(&f.noDrain, "no-drain", false, "evict no pods first")
	flags.StringVar(&f.pace.HealthCommand, "health-command", "", "a `COMMAND` for sh to run after each node, which IMGCTL_NODE names; a failure stops the rollout")
	cmd.MarkFlagsMutuallyExclusive("drain-timeout", "no-drain")
}

func (f *paceFlags) run(cmd *cobra.Command, work func(context.Context, *operate.Cluster) error) error {
	if err := refuseEmpty(cmd, "health-command"); err != nil {
		return err
	}
	switch {
	case f.pace.MaxUnavailable < 1:
		return invalid.Errorf("--max-unavailable must be 1 or more")
	case f.pace.HealthTimeout <= 0:
		return invalid.Errorf("--health-timeout must be more than zero, such as 10m")
	case f.pace.Timeout <= 0:
		return invalid.Errorf("--timeout must be more than zero, such as 45m")
	case f.noDrain:
		f.pace.Drain = 0
	case f.pace.Drain <= 0:
		return invalid.Errorf("--drain-timeout must be more than zero, such as 10m; or give --no-drain")
	}
	return f.changeFlags.run(cmd, work)
}
