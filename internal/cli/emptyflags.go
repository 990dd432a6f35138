package cli

import (
	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/internal/invalid"
)

// refuseEmpty keeps a script's unset variable from choosing a default that does harm.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return invalid.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}
