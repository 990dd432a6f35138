package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/operate"
)

func newSecretsCommand() *cobra.Command {
	return newGroupCommand("secrets", "Rotate and revoke the credentials in Ignition configs, and get a disk's recovery key",
		newRotateCommand(), newRevokeCommand(), newRecoveryKeyCommand())
}

func newRotateCommand() *cobra.Command {
	var f changeFlags
	var offline bool
	cmd := &cobra.Command{
		Use:   "rotate",
		Short: "Make a new generation of credentials, and hand it to the cluster",
		Long: "Make a new generation of credentials, and hand it to the cluster. Older ones work until they are revoked.\n" +
			"If the cluster lacks the newest generation, it gets that one and no other is made.",
		Example: "  imgctl secrets rotate",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error { return c.Rotate(ctx, offline, f.change(cmd)) })
		},
	}
	f.register(cmd)
	registerOffline(cmd, &offline)
	return cmd
}

func newRevokeCommand() *cobra.Command {
	var f changeFlags
	var offline bool
	cmd := &cobra.Command{
		Use:   "revoke [GENERATION]",
		Short: "End a generation of credentials and all before it",
		Long: "End a generation of credentials and all before it; by default, all before the newest.\n" +
			"Ignition configs of those generations stop working. Nodes that have joined carry on.",
		Example: "  imgctl secrets revoke\n  imgctl secrets revoke 1 --dry-run",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var generation int
			if len(args) == 1 {
				if generation, err = strconv.Atoi(args[0]); err != nil || generation < 1 {
					return invalid.Errorf("%q is not a generation; they count from 1", args[0])
				}
			}
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error {
				return c.Revoke(ctx, generation, offline, f.change(cmd))
			})
		},
	}
	f.register(cmd)
	f.registerAgreement(cmd, "yes", "go ahead without asking")
	registerOffline(cmd, &offline)
	return cmd
}

func registerOffline(cmd *cobra.Command, offline *bool) {
	cmd.Flags().BoolVar(offline, "offline", false, "change only the secrets folder, for a cluster that does not exist yet")
	cmd.MarkFlagsMutuallyExclusive("offline", "address")
}
