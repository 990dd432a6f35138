package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/operate"
)

func newUpgradeCommand() *cobra.Command {
	var f paceFlags
	cmd := &cobra.Command{
		Use:   "upgrade IMAGE",
		Short: "Take the nodes to a new image, one after another",
		Long: "Take the nodes to the image in an .update file, or in a build's folder that holds one. A node that is not\n" +
			"healthy afterwards returns to its old image, which stops the rollout. Run it again to resume.",
		Example: "  imgctl upgrade out --dry-run\n  imgctl upgrade out --pool edge --max-unavailable 3 --health-command ./smoke-test",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error {
				return c.Upgrade(ctx, args[0], f.selection, f.pace, f.change(cmd))
			})
		},
	}
	f.registerReboots(cmd)
	return cmd
}

func newRollbackCommand() *cobra.Command {
	var f paceFlags
	cmd := &cobra.Command{
		Use:   "rollback",
		Short: "Take the nodes back to the image that they ran before",
		Long: "Take the nodes back to the image that they ran before, the workers first.\n" +
			"It is refused once Kubernetes or etcd has moved on to a later minor release than that image has.",
		Example: "  imgctl rollback --dry-run\n  imgctl rollback --node w3 --yes",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error {
				return c.Rollback(ctx, f.selection, f.pace, f.change(cmd))
			})
		},
	}
	f.registerReboots(cmd)
	f.registerAgreement(cmd, "yes", "go ahead without asking")
	return cmd
}
