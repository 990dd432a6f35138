package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/check"
	"github.com/imgctl/imgctl/internal/invalid"
)

func newCheckCommand() *cobra.Command {
	var node nodeFlags
	var kubeconfigPath string
	var asJSON bool
	var options check.Options
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test a cluster's nodes, DNS, Services, pod traffic and network policy",
		Long: "Test a cluster's nodes, DNS, Services, pod traffic and network policy, through its API server alone.\n" +
			"It runs pods from a baked image in a namespace of its own, which it then deletes.",
		Example: "  imgctl check\n  imgctl check --address 192.0.2.21\n  imgctl check --kubeconfig secrets/kubeconfig --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Timeout <= 0 {
				return invalid.Errorf("--timeout must be more than zero, such as 10m")
			}
			kubeconfig, err := kubeconfigToCheck(cmd, kubeconfigPath, &node)
			if err != nil {
				return err
			}
			options.Waiting = func(name, reason string) { cmd.PrintErrf("waiting %-14s %s\n", name, reason) }
			if !asJSON {
				options.Report = func(result check.Result) { _, _ = fmt.Fprintln(cmd.OutOrStdout(), result) }
			}
			results, err := check.Run(cmd.Context(), kubeconfig, options)
			if !asJSON || results == nil {
				return err
			}
			return errors.Join(err, printJSON(cmd.OutOrStdout(), checkReport{Passed: err == nil, Checks: results}))
		},
	}
	node.register(cmd)
	cmd.Flags().StringVar(&kubeconfigPath, "kubeconfig", "", "a kubeconfig to use, instead of getting one from a node")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the results as JSON")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", check.DefaultTimeout, "how long all the checks may take")
	return cmd
}

type checkReport struct {
	Passed bool           `json:"passed"`
	Checks []check.Result `json:"checks"`
}

func kubeconfigToCheck(cmd *cobra.Command, path string, node *nodeFlags) ([]byte, error) {
	if path == "" {
		return node.kubeconfig(cmd.Context())
	}
	if cmd.Flags().Changed("file") || cmd.Flags().Changed("address") {
		return nil, invalid.Errorf("--kubeconfig names a cluster, and so do -f and --address; give one or the other")
	}
	kubeconfig, err := os.ReadFile(path)
	if err != nil {
		return nil, invalid.Errorf("%w; make a kubeconfig with `imgctl kubeconfig -o FILE`", err)
	}
	return kubeconfig, nil
}
