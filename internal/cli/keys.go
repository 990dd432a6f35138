package cli

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/builder"
)

func newKeysCommand() *cobra.Command {
	var request builder.KeysRequest
	cmd := &cobra.Command{
		Use:   "keys [-o DIR]",
		Short: "Make Secure Boot keys, and the files that enrol them",
		Long: "Make the Secure Boot keys PK, KEK and db, and the files that enrol them. It never overwrites.\n" +
			"Builds sign with db.key. PK.key and KEK.key are needed only to change what firmware trusts: keep them offline.",
		Example: "  imgctl keys -o keys\n  imgctl keys -o keys --db-cert hsm.crt --also-trust option-roms.crt",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := builder.MakeKeys(request); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Back it up: nodes take no update without db's key.\nSign with: imgctl build --keys %s\n",
				request.Dir, shellescape.Quote(request.Dir))
			return err
		},
	}
	cmd.Flags().StringVarP(&request.Dir, "output", "o", "keys", "the folder to make")
	cmd.Flags().StringVar(&request.Name, "name", "imgctl", "what the certificates' names start with")
	cmd.Flags().StringVar(&request.DBCertificate, "db-cert", "", "the certificate of a signing key that you have, as in an HSM; no db.key is made then")
	cmd.Flags().StringArrayVar(&request.AlsoTrust, "also-trust", nil, "a certificate that firmware is to trust too, as for option ROMs; may be repeated")
	return cmd
}
