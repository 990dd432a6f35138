package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/operate"
)

func newSupportBundleCommand() *cobra.Command {
	var node nodeFlags
	var output string
	cmd := &cobra.Command{
		Use:   "support-bundle [NODE...]",
		Short: "Gather the nodes' logs, settings and state in one file",
		Long: "Gather the status and each node's logs, settings and state in one file, with secrets redacted.\n" +
			"NODE is a name or an address; without one, every node. Nodes that do not answer are noted in the file.",
		Example: "  imgctl support-bundle\n  imgctl support-bundle cp1 192.0.2.31 -o support.tar.gz",
		RunE: func(cmd *cobra.Command, args []string) error {
			if output == "-" {
				return invalid.Errorf("a bundle does not go to stdout; name a file with -o")
			}
			return node.run(cmd, func(ctx context.Context, c *operate.Cluster) error { return c.SupportBundle(ctx, args, output) })
		},
	}
	node.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "a new file, for its owner only (default support-CLUSTER-TIME.tar.gz)")
	return cmd
}
