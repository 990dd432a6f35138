package cli

import (
	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/imagemeta"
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
