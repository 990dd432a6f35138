package cli

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/invalid"
)

func newCacheCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "cache",
		Short:   "Show what the build cache holds",
		Example: "  imgctl cache\n  imgctl cache prune",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			usage, err := builder.ReadCache("")
			if err != nil {
				return err
			}
			return printCacheUsage(cmd.OutOrStdout(), usage, "Total in", asJSON)
		},
	}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(newCachePruneCommand(&asJSON))
	return cmd
}

func newCachePruneCommand(asJSON *bool) *cobra.Command {
	var (
		days        int
		all, dryRun bool
	)
	cmd := &cobra.Command{
		Use:     "prune",
		Short:   "Remove what no recent build has used",
		Long:    "Remove what no recent build has used. Go's own caches are left to `go clean -cache -modcache`.",
		Example: "  imgctl cache prune --days 7 --dry-run\n  imgctl cache prune --all",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			before := time.Now().AddDate(0, 0, -days)
			switch {
			case days < 0:
				return invalid.Errorf("--days is negative; give how many days an entry may lie unused")
			case all:
				// A clock that was set back leaves entries from the future.
				before = time.Now().AddDate(100, 0, 0)
			}
			usage, err := builder.PruneCache(cmd.Context(), "", before, dryRun)
			if err != nil {
				return err
			}
			verb := "Removed from"
			if dryRun {
				verb = "Would remove from"
			}
			return printCacheUsage(cmd.OutOrStdout(), usage, verb, *asJSON)
		},
	}
	cmd.Flags().IntVar(&days, "days", 30, "keep what was used in so many days")
	cmd.Flags().BoolVar(&all, "all", false, "keep nothing")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be removed")
	cmd.MarkFlagsMutuallyExclusive("days", "all")
	return cmd
}

func printCacheUsage(out io.Writer, usage builder.CacheUsage, verb string, asJSON bool) error {
	if asJSON {
		return printJSON(out, usage)
	}
	table, total := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), int64(0)
	fmt.Fprintln(table, "KIND\tENTRIES\tSIZE")
	for _, kind := range usage.Kinds {
		fmt.Fprintf(table, "%s\t%d\t%s\n", kind.Name, kind.Entries, mib(kind.Size))
		total += kind.Size
	}
	fmt.Fprintf(table, "%s %s: %s\n", verb, usage.Dir, mib(total))
	return table.Flush()
}
