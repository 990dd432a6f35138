// Package cli is imgctl's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// Run runs one command and returns its exit code. Results go to stdout, progress to stderr.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := NewRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := markStart(root)

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !*started:
		fmt.Fprintf(stderr, "imgctl: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitInvalid
	case errors.Is(ctx.Err(), context.Canceled):
		// The error may say what is left to do.
		if err.Error() != context.Canceled.Error() {
			fmt.Fprintf(stderr, "imgctl: %v\n", err)
		}
		fmt.Fprintln(stderr, "imgctl: interrupted")
		return exitFailure
	}
	fmt.Fprintf(stderr, "imgctl: %v\n", err)
	return exitCode(err)
}

// markStart reports whether a command's own code ran: cobra's errors before that are wrong calls.
func markStart(root *cobra.Command) *bool {
	started := new(bool)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				*started = true
				return run(cmd, args)
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(root)
	return started
}
