package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func newIgnitionCommand() *cobra.Command {
	var file, role string
	cmd := &cobra.Command{
		Use:   "ignition --role ROLE",
		Short: "Print the Ignition config that makes a machine a node",
		Long: "Print the Ignition config that makes a machine a node of the cluster.\n" +
			"It holds the role's private key, so keep it as you would a password.",
		Example: "  imgctl ignition --role control-plane > secrets/node.ign\n  imgctl ignition -f lab/cluster.yaml --role control-plane",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := ignitionForRole(file, nodeconfig.Role(role))
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(config)
			return err
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", cluster.FileName, "the cluster file; secrets/ lies beside it")
	cmd.Flags().StringVar(&role, "role", "", "what the machine does: "+string(nodeconfig.ControlPlane))
	return cmd
}

func ignitionForRole(file string, role nodeconfig.Role) ([]byte, error) {
	if role == "" {
		return nil, usageError{fmt.Errorf("say what the machine does with --role %s", nodeconfig.ControlPlane)}
	}
	c, err := cluster.Load(file)
	if err != nil {
		return nil, err
	}
	secrets, err := cluster.OpenSecrets(file)
	if err != nil {
		return nil, err
	}
	return c.Ignition(secrets, role)
}
