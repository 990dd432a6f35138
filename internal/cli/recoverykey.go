package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/cluster"
)

func newRecoveryKeyCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:     "recovery-key CODE",
		Short:   "Print the key that unlocks one machine's encrypted state",
		Long:    "Print the key that unlocks one machine's encrypted state. A machine that its TPM does not unlock shows the code on its console.",
		Example: "  imgctl secrets recovery-key mzxw-6ytb-oi2d-…",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			secrets, err := cluster.OpenSecrets(file)
			if err != nil {
				return err
			}
			key, err := secrets.RecoveryKey(strings.Join(args, ""))
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), key)
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", cluster.FileName, "the cluster file, beside which the secrets lie")
	return cmd
}
