package cli

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/builder"
)

func newDiffCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "diff A B",
		Short:   "List what changed between two images or two locks",
		Example: "  imgctl diff old/prod-amd64.update out/prod-amd64.update\n  imgctl diff old.lock profile.lock --json",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := builder.Diff(args[0], args[1])
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd.OutOrStdout(), struct {
					Changes []builder.Change `json:"changes"`
				}{changes})
			}
			return printChanges(cmd.OutOrStdout(), changes)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with whole digests")
	return cmd
}

var longDigest = regexp.MustCompile(`([0-9a-f]{12})[0-9a-f]{52}`)

func printChanges(out io.Writer, changes []builder.Change) error {
	if len(changes) == 0 {
		_, err := fmt.Fprintln(out, "Nothing differs.")
		return err
	}
	cell := func(texts ...string) string {
		return cmp.Or(printable(longDigest.ReplaceAllString(strings.Join(texts, ", "), "$1")), "-")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KIND\tNAME\tFROM\tTO")
	for _, change := range changes {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cell(change.Kind), cell(change.Name), cell(change.From...), cell(change.To...))
	}
	return table.Flush()
}
