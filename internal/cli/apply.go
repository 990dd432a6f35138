package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/operate"
)

func newApplyCommand() *cobra.Command {
	var f paceFlags
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Take an edited cluster file to the running cluster",
		Long: "Take the cluster file's settings and peer list to the cluster. Only nodes whose settings differ are touched,\n" +
			"one control plane at a time. A node that is not healthy afterwards undoes the change, which stops the rollout.",
		Example: "  imgctl apply --dry-run\n  imgctl apply --max-unavailable 3\n  imgctl apply --old-configs-withdrawn",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error { return c.Apply(ctx, f.pace, f.change(cmd)) })
		},
	}
	f.register(cmd, restartHealthTimeout)
	f.registerBatches(cmd)
	f.registerAgreement(cmd, "old-configs-withdrawn", "confirm that no machine can boot a control-plane config with the old peer list, which could found a second cluster")
	return cmd
}
