package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/builder"
)

func newVerifyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify IMAGE",
		Short: "Check that a raw, qcow2 or update file is whole",
		Long: "Check every byte of an image against the digests that it carries, and the file against a\n" +
			"SHA256SUMS beside it. This finds damage; it does not prove who built the image.",
		Example: "  imgctl verify out/cilium-kpr-amd64.qcow2",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := builder.Verify(cmd.Context(), args[0])
			if asJSON {
				return errors.Join(err, printVerdict(cmd.OutOrStdout(), report, err))
			}
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: OK\nRoot hash: %s\nChecked:   %s\n",
				args[0], report.RootHash, strings.Join(report.Checked, ", "))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// printVerdict prints a document for a failure too, so that a script always has one to parse.
func printVerdict(out io.Writer, report builder.Verification, failure error) error {
	verdict := struct {
		OK    bool   `json:"ok"`
		Error string `json:"error,omitempty"`
		*builder.Verification
	}{OK: failure == nil}
	if failure != nil {
		verdict.Error = failure.Error()
	} else {
		verdict.Verification = &report
	}
	return printJSON(out, verdict)
}
