package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/profiles"
)

const initSummary = `Wrote cluster.yaml, its schema, profile.yaml, profile.lock and secrets/ for the cluster %s.
Back up secrets/: git ignores it, and it is the only way in to the nodes.

Next:
%s  imgctl validate                                           # after each edit
  imgctl build                                              # the image, in out/
  imgctl ignition --role control-plane > secrets/node.ign   # its config, which holds a key
  imgctl kubeconfig --address ADDRESS                       # once a machine has booted with both
`

func newInitCommand() *cobra.Command {
	var profile, dir string
	cmd := &cobra.Command{
		Use:   "init NAME --profile PROFILE",
		Short: "Start a cluster: write its cluster file, profile, lock and secrets",
		Long: "Write cluster.yaml, its schema, profile.yaml, profile.lock and secrets/ for a new cluster.\n" +
			"If any of them exists, nothing is written.",
		Example: "  imgctl init prod --profile cilium-kpr\n  imgctl init lab --profile ./base.yaml -o clusters/lab",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if profile == "" {
				return invalid.Errorf("say what to start from with --profile: %s, or a profile's file", strings.Join(profiles.Names(), ", "))
			}
			if err := cluster.Init(dir, args[0], profile); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), initSummary, args[0], changeDirLine(dir)+lockLine(profile))
			return err
		},
	}
	cmd.Flags().StringVar(&profile, "profile", "", "the profile to extend: a shipped name, or a file")
	cmd.Flags().StringVarP(&dir, "output", "o", ".", "the folder to write to; made if missing")
	return cmd
}

// lockLine is the step that pins what the profile's lock does not, such as upstream's releases.
func lockLine(ref string) string {
	if profile, err := profiles.Load(ref); err == nil && builder.CheckPins(profile) == nil {
		return ""
	}
	return "  imgctl lock                                               # pins what the lock still lacks\n"
}

// changeDirLine is the step that leads to dir, ready to paste into a shell.
func changeDirLine(dir string) string {
	quoted := shellescape.Quote(dir)
	switch {
	case filepath.Clean(dir) == ".":
		return ""
	case quoted == dir && dir[0] != '-':
		return "  cd " + dir + "\n"
	}
	return "  cd -- " + quoted + "\n"
}
