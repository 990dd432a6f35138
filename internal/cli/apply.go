package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/operate"
)

func newApplyCommand() *cobra.Command {
	var f changeFlags
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Take the cluster file's peer list to the cluster",
		Long: "Take the cluster file's peer list or discovery to the cluster, which is how it gains control planes.\n" +
			"It changes nothing else in this release, and lists the nodes whose settings differ from the file's.",
		Example: "  imgctl apply --dry-run\n  imgctl apply --old-configs-withdrawn",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error { return c.Apply(ctx, f.change(cmd)) })
		},
	}
	f.register(cmd)
	f.registerAgreement(cmd, "old-configs-withdrawn", "confirm that no machine can boot a control-plane config with the old peer list, which could found a second cluster")
	return cmd
}
