package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/operate"
)

// changeFlags are those of a command that changes a cluster.
type changeFlags struct {
	nodeFlags
	dryRun bool
	// agreeFlag names the flag that answers the command's question.
	agreeFlag string
	agreed    bool
}

func (f *changeFlags) register(cmd *cobra.Command) {
	f.nodeFlags.register(cmd)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show what would be done, and change nothing")
}

func (f *changeFlags) registerAgreement(cmd *cobra.Command, name, usage string) {
	f.agreeFlag = name
	cmd.Flags().BoolVar(&f.agreed, name, false, usage)
}

func (f *changeFlags) change(cmd *cobra.Command) operate.Change {
	if f.agreed {
		return operate.Change{DryRun: f.dryRun}
	}
	return operate.Change{DryRun: f.dryRun, Confirm: func(ctx context.Context, question string) error {
		if in, ok := cmd.InOrStdin().(*os.File); !ok || !term.IsTerminal(int(in.Fd())) {
			return invalid.Errorf("%s\nThere is no terminal to ask on, so nothing was changed; --%s says yes", question, f.agreeFlag)
		}
		return prompt(ctx, cmd.InOrStdin(), cmd.ErrOrStderr(), question)
	}}
}

func prompt(ctx context.Context, in io.Reader, out io.Writer, question string) error {
	fmt.Fprintf(out, "%s [y/N] ", question)
	answers := make(chan string, 1)
	// An interrupt does not end a read.
	go func() {
		answer, _ := bufio.NewReader(in).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("not confirmed, so nothing was changed")
		}
		return nil
	}
}
