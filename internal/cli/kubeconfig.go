package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/disk/wholefile"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/operate"
)

func newKubeconfigCommand() *cobra.Command {
	var node nodeFlags
	var output string
	cmd := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Get an administrator's kubeconfig from a control plane",
		Long: "Get an administrator's kubeconfig from a control plane. Its key is made here, and it lasts a year.\n" +
			"It points at controlPlane.endpoint if that is set, at the discovery name, or else at the node that was asked.",
		Example: "  imgctl kubeconfig -o secrets/kubeconfig\n  imgctl kubeconfig --address 192.0.2.21",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var kubeconfig []byte
			err := node.run(cmd, func(ctx context.Context, c *operate.Cluster) (err error) {
				kubeconfig, err = c.Kubeconfig(ctx)
				return err
			})
			if err != nil {
				return err
			}
			if output == "" || output == "-" {
				_, err = cmd.OutOrStdout().Write(kubeconfig)
				return err
			}
			return writeKubeconfigFile(output, kubeconfig)
		},
	}
	node.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the file to write, for its owner only (default stdout)")
	return cmd
}

func writeKubeconfigFile(path string, kubeconfig []byte) error {
	// Renaming over a link or a device, such as /dev/stdout, would replace it.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return invalid.Errorf("%s is not a plain file; name one with -o, or leave -o out for stdout", path)
	}
	if err := wholefile.Replace(path, kubeconfig, 0o600); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
