package cli

import (
	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/cluster"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the cluster file's JSON Schema, for editors",
		Example: "  imgctl schema > cluster.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(cluster.Schema())
			return err
		},
	}
}
