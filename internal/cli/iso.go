package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/isoembed"
)

func newISOCommand() *cobra.Command {
	return newGroupCommand("iso", "Put Ignition configs into a built ISO", newISOEmbedCommand(), newISOShowCommand(), newISOResetCommand())
}

func newISOShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "show ISO",
		Short:   "Show which machines get a config from an ISO, and whether it may wipe their disks",
		Example: "  imgctl iso show out/prod-amd64.iso",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			iso, err := isoembed.Open(args[0])
			if err != nil {
				return err
			}
			defer iso.Close()
			configs, err := iso.Configs()
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), iso.Summarize(configs))
			}
			return iso.Summarize(configs).Print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newISOResetCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "reset ISO",
		Short:   "Take all configs and any wipe order out of an ISO",
		Long:    "Take all configs and any wipe order out of an ISO, which gives it its built bytes back. Its mode stays as it is.",
		Example: "  imgctl iso reset out/prod-amd64.iso",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			iso, err := isoembed.Open(args[0])
			if err != nil {
				return err
			}
			defer iso.Close()
			if err := iso.Reset(); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s holds no configs and no wipe order\n", args[0])
			return err
		},
	}
}
