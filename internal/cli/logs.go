package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/operate"
)

func newLogsCommand() *cobra.Command {
	var node nodeFlags
	var request nodeapi.LogsRequest
	cmd := &cobra.Command{
		Use:     "logs [NODE]",
		Short:   "Print a node's log, without SSH",
		Long:    "Print a node's log, with secrets redacted. NODE is a name or an address; without it, the first node that answers.",
		Example: "  imgctl logs cp2 --follow\n  imgctl logs 192.0.2.31 --source kubelet --lines 50",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if request.Lines < 1 {
				return invalid.Errorf("--lines must be at least 1")
			}
			return node.run(cmd, func(ctx context.Context, c *operate.Cluster) error {
				err := c.Logs(ctx, strings.Join(args, ""), request)
				switch {
				case request.Follow && errors.Is(ctx.Err(), context.Canceled):
					return nil // An interrupt is how following ends.
				case nodeapi.CodeOf(err) == nodeapi.CodeNotFound:
					return invalid.Mark(err)
				}
				return err
			})
		},
	}
	node.register(cmd)
	cmd.Flags().StringVar(&request.Source, "source", "", "a unit, a static pod such as etcd, or kernel (default firstbootd)")
	cmd.Flags().IntVar(&request.Lines, "lines", 200, "how many of the last lines to print")
	cmd.Flags().BoolVar(&request.Follow, "follow", false, "keep printing new lines")
	return cmd
}
