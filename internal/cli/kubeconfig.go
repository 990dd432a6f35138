package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

func newKubeconfigCommand() *cobra.Command {
	var node nodeFlags
	var output string
	cmd := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Get an administrator's kubeconfig from a node",
		Long: "Get an administrator's kubeconfig from a node. Its key is made here, and it lasts a year.\n" +
			"It points at controlPlane.endpoint if that is set, or else at the node that was asked.",
		Example: "  imgctl kubeconfig --address 192.0.2.21 -o secrets/kubeconfig",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			kubeconfig, err := node.kubeconfig(cmd.Context())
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
		return usageError{fmt.Errorf("%s is not a plain file; name one with -o, or leave -o out for stdout", path)}
	}
	// renameio.WriteFile would keep the mode of the file that it replaces.
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(kubeconfig); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// nodeFlags names a cluster and the node of it to ask.
type nodeFlags struct {
	file    string
	address string
}

func (f *nodeFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.file, "file", "f", cluster.FileName, "the cluster file; secrets/ lies beside it")
	cmd.Flags().StringVar(&f.address, "address", "",
		fmt.Sprintf("the node to ask, as HOST or HOST:PORT (default the host of controlPlane.endpoint, port %d)", nodeapi.Port))
}

func (f *nodeFlags) kubeconfig(ctx context.Context) ([]byte, error) {
	c, err := cluster.Load(f.file)
	if err != nil {
		return nil, err
	}
	address, err := f.nodeAddress(c)
	if err != nil {
		return nil, err
	}
	secrets, err := cluster.OpenSecrets(f.file)
	if err != nil {
		return nil, err
	}
	operator, err := secrets.Operator()
	if err != nil {
		return nil, err
	}
	return nodeapi.NewClient(address, operator).Kubeconfig(ctx, "")
}

func (f *nodeFlags) nodeAddress(c *cluster.Cluster) (string, error) {
	if strings.ContainsAny(f.address, "/@?# ") {
		return "", usageError{fmt.Errorf("--address %q is not a host, or a host and a port; give one such as 192.0.2.21", f.address)}
	}
	if f.address != "" {
		return f.address, nil
	}
	config, err := c.NodeConfig(nodeconfig.ControlPlane)
	if err != nil {
		return "", err
	}
	host, _, err := net.SplitHostPort(config.ControlPlane.Endpoint)
	if err != nil {
		return "", usageError{errors.New("the cluster file has no controlPlane.endpoint, so name a node with --address; its console shows the address")}
	}
	return host, nil
}
