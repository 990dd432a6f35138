package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/operate"
)

func newEtcdCommand() *cobra.Command {
	return newGroupCommand("etcd", "List etcd's members, back the cluster up, and restore it", newMembersCommand(), newSnapshotCommand(), newRestoreCommand())
}

func newMembersCommand() *cobra.Command {
	var f nodeFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "members",
		Short:   "List etcd's members, with or without a quorum",
		Example: "  imgctl etcd members",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error { return c.EtcdMembers(ctx, asJSON) })
		},
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the members as JSON")
	return cmd
}

func newSnapshotCommand() *cobra.Command {
	var f nodeFlags
	var output, node string
	var which nodeapi.BackupRequest
	cmd := &cobra.Command{
		Use:     "snapshot -o FILE",
		Short:   "Write an encrypted backup of etcd and the cluster's keys",
		Long:    "Write a backup of etcd and the cluster's keys to a new file. It is encrypted with the key in secrets/backup.key.",
		Example: "  imgctl etcd snapshot -o lab.backup\n  imgctl etcd snapshot -o lab.backup --saved latest --node cp2",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output == "" || output == "-" {
				return invalid.Errorf("name a new file for the backup with -o, such as -o lab.backup")
			}
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error { return c.Snapshot(ctx, output, node, which) })
		},
	}
	f.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write, which must not exist")
	cmd.Flags().StringVar(&which.Saved, "saved", "", "take the snapshot of this `NAME` from the control plane's disk, or the "+nodeapi.LatestSnapshot+"; it needs no etcd")
	cmd.Flags().StringVar(&node, "node", "", "the control plane to ask, by `NAME` or address (default any)")
	return cmd
}

func newRestoreCommand() *cobra.Command {
	var f changeFlags
	var options operate.RestoreOptions
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Bring the cluster back from a backup",
		Long: "Bring the cluster back from a backup, on wiped control planes or on the old ones, whose data is set aside.\n" +
			"Every control plane must answer, unless --without names it. The workers follow by themselves.",
		Example: "  imgctl etcd restore lab.backup --dry-run\n  imgctl etcd restore lab.backup --without 192.0.2.23",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Timeout <= 0 {
				return invalid.Errorf("--timeout must be more than zero, such as 45m")
			}
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error {
				return c.Restore(ctx, args[0], options, f.change(cmd))
			})
		},
	}
	f.register(cmd)
	f.registerAgreement(cmd, "yes", "go ahead without asking")
	cmd.Flags().StringVar(&options.Node, "node", "", "the control plane that starts from the backup, by `NAME` or address (default the first)")
	cmd.Flags().StringArrayVar(&options.Without, "without", nil, "a `PEER` that you promise stays off until it is wiped; may be repeated")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", nodeTimeout, "how long to wait for one control plane")
	return cmd
}
