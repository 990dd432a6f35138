package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/operate"
)

func newCertsCommand() *cobra.Command {
	return newGroupCommand("certs", "Check and renew Kubernetes' certificates", newCertsCheckCommand(), newCertsRenewCommand())
}

func newCertsCheckCommand() *cobra.Command {
	var f nodeFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Show when each node's certificates expire",
		Long:    "Show when each node's certificates expire. It exits with 1 if one is overdue for renewal, or a node cannot be asked.",
		Example: "  imgctl certs check\n  imgctl certs check --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error { return c.CheckCertificates(ctx, asJSON) })
		},
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the certificates as JSON")
	return cmd
}

func newCertsRenewCommand() *cobra.Command {
	var f paceFlags
	cmd := &cobra.Command{
		Use:     "renew",
		Short:   "Renew the control planes' certificates now",
		Long:    "Renew the control planes' certificates now, one control plane at a time. They also do so by themselves.",
		Example: "  imgctl certs renew\n  imgctl certs renew --node cp2",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.run(cmd, func(ctx context.Context, c *operate.Cluster) error {
				return c.RenewCertificates(ctx, f.selection, f.pace, f.change(cmd))
			})
		},
	}
	f.register(cmd, restartHealthTimeout)
	f.registerNodes(cmd)
	return cmd
}
