package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
)

// NewRootCommand returns imgctl with all its commands.
func NewRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "imgctl",
		Short:         "Bake immutable Kubernetes node images that form a cluster by themselves",
		Example:       "  imgctl build --profile cilium-kpr\n  imgctl run --profile cilium-kpr --check",
		Version:       imagemeta.Release,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newBuildCommand(),
		newLockCommand(),
		newBundleCommand(),
		newCacheCommand(),
		newKeysCommand(),
		newRunCommand(),
		newServeCommand(),
		newInspectCommand(),
		newVerifyCommand(),
		newDiffCommand(),
		newProfilesCommand(),
		newInitCommand(),
		newValidateCommand(),
		newSchemaCommand(),
		newRenderCommand(),
		newIgnitionCommand(),
		newButaneCommand(),
		newISOCommand(),
		newKubeconfigCommand(),
		newCheckCommand(),
		newStatusCommand(),
		newLogsCommand(),
		newSupportBundleCommand(),
		newBootstrapCommand(),
		newNodeCommand(),
		newApplyCommand(),
		newUpgradeCommand(),
		newRollbackCommand(),
		newCertsCommand(),
		newEtcdCommand(),
		newSecretsCommand(),
	)
	return root
}

// newGroupCommand makes a command that only holds others. Without RunE, cobra takes a misspelled one for a success.
func newGroupCommand(name, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return invalid.Errorf("say what to do; `%s --help` lists the commands", cmd.CommandPath())
		},
	}
	var examples []string
	for _, child := range children {
		first, _, _ := strings.Cut(child.Example, "\n")
		examples = append(examples, first)
	}
	cmd.Example = strings.Join(examples, "\n")
	cmd.AddCommand(children...)
	return cmd
}
