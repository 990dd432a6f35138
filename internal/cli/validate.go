package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

func newValidateCommand() *cobra.Command {
	var file string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check a cluster file, without the network, secrets or an image",
		Long: "Check a cluster file, its profile and the files that they name, and report every fault.\n" +
			"It exits with 2 if there is one. Warnings do not change the exit code.",
		Example: "  imgctl validate\n  imgctl validate -f lab/cluster.yaml --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := cluster.Load(file)
			if err == nil {
				err = builder.CheckProfile(c.Profile)
			}
			if asJSON {
				return printValidation(cmd, file, c, err)
			}
			if err != nil {
				return err
			}
			printClusterWarnings(cmd, c)
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid\n", file)
			return err
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", cluster.FileName, "the cluster file")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the faults and warnings as JSON")
	return cmd
}

func printClusterWarnings(cmd *cobra.Command, c *cluster.Cluster) {
	for _, warning := range c.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "imgctl: warning:", warning)
	}
}

func printValidation(cmd *cobra.Command, file string, c *cluster.Cluster, loadErr error) error {
	report := struct {
		Valid    bool             `json:"valid"`
		Faults   []yamlfile.Fault `json:"faults"`
		Warnings []yamlfile.Fault `json:"warnings"`
	}{Valid: loadErr == nil, Faults: []yamlfile.Fault{}, Warnings: []yamlfile.Fault{}}
	if list, ok := errors.AsType[*yamlfile.Error](loadErr); ok {
		report.Faults = list.Faults
	} else if loadErr != nil {
		report.Faults = append(report.Faults, yamlfile.Fault{File: file, Problem: loadErr.Error()})
	} else {
		report.Warnings = append(report.Warnings, c.Warnings...)
	}
	if err := printJSON(cmd.OutOrStdout(), report); err != nil || report.Valid {
		return err
	}
	return invalid.Errorf("%s is not valid", file)
}
