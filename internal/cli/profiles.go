package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/profiles"
)

func newProfilesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "profiles",
		Short:   "List the shipped profiles",
		Example: "  imgctl profiles\n  imgctl profiles show cilium-kpr",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return listProfiles(cmd.OutOrStdout(), asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(newProfilesShowCommand())
	return cmd
}

func newProfilesShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "show PROFILE",
		Short:   "Print a profile with all that it extends merged in",
		Long:    "Print a profile with all that it extends merged in. The output is itself a profile.",
		Example: "  imgctl profiles show cilium-kpr\n  imgctl profiles show ./profile.yaml --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			profile, err := profiles.Load(args[0])
			if err != nil {
				return err
			}
			encode := profile.YAML
			if asJSON {
				encode = profile.JSON
			}
			text, err := encode()
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func listProfiles(out io.Writer, asJSON bool) error {
	type summary struct {
		Name        string `json:"name"`
		Kubernetes  string `json:"kubernetes"`
		Description string `json:"description"`
	}
	var list []summary
	rows := []string{"NAME\tKUBERNETES\tDESCRIPTION"}
	for _, name := range profiles.Names() {
		p, err := profiles.Load(name)
		if err != nil {
			return err
		}
		list = append(list, summary{Name: p.Name, Kubernetes: p.Kubernetes, Description: p.Description})
		rows = append(rows, p.Name+"\t"+p.Kubernetes+"\t"+p.Description)
	}
	if asJSON {
		return printJSON(out, list)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(table, strings.Join(rows, "\n")); err != nil {
		return err
	}
	return table.Flush()
}
