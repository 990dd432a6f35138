package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/profiles"
)

func newLockCommand() *cobra.Command {
	var (
		choice  profileFlags
		sources builderFlags
		update  bool
		shipped bool
		output  string
		arches  []string
	)
	cmd := &cobra.Command{
		Use:   "lock (--profile P | -f FILE)",
		Short: "Pin a profile's packages, modules, container images and Go version by digest",
		Long: "Write the lock that lies beside a profile. Pins that still fit stay as they are;\n" +
			"--update takes today's Debian packages and this imgctl's component versions.",
		Example: "  imgctl lock --profile profile.yaml\n  imgctl lock --profile profile.yaml --update",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b, err := sources.open(cmd)
			if err != nil {
				return err
			}
			if shipped && output == "" {
				return invalid.Errorf("--shipped needs -o; run `make lock`")
			}
			if shipped {
				lock, err := b.LockShipped(cmd.Context(), update)
				if err != nil {
					return err
				}
				return saveLock(cmd, lock, output, "the shipped profiles")
			}
			profile, err := choice.load()
			if err != nil {
				return err
			}
			path := cmp.Or(output, profile.LockPath())
			if path == "" && update {
				return invalid.Errorf("the lock of %[1]s is part of imgctl and cannot change: make a profile of your own with "+
					"`imgctl init NAME --profile %[1]s`, and run `imgctl lock --update` beside it", profile.Name)
			}
			// With nowhere to write, new pins would be lost.
			if path == "" {
				if err := builder.CheckPins(profile); err != nil {
					return err
				}
			}
			lock, err := b.LockFor(cmd.Context(), profile, update, arches)
			if err != nil {
				return err
			}
			return saveLock(cmd, lock, path, profile.Name)
		},
	}
	choice.register(cmd)
	sources.register(cmd)
	cmd.Flags().BoolVar(&update, "update", false, "pin everything anew")
	cmd.Flags().StringSliceVar(&arches, "arch", nil, "the architectures to pin, beside amd64 (default: those that the lock has)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the lock to this file (default: beside the profile)")
	cmd.Flags().BoolVar(&shipped, "shipped", false, "pin the lock that the shipped profiles share")
	cmd.Flags().Lookup("shipped").Hidden = true
	return cmd
}

// saveLock writes nothing without a path.
func saveLock(cmd *cobra.Command, lock *profiles.Lock, path, owner string) error {
	data, outcome := lock.Marshal(), "is up to date"
	if old, _ := os.ReadFile(path); path != "" && !bytes.Equal(old, data) {
		if err := renameio.WriteFile(path, data, 0o644); err != nil {
			return err
		}
		outcome = "is written"
	}
	var images string
	if len(lock.Images) > 0 {
		images = fmt.Sprintf(" %d container images,", len(lock.Images))
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s %s: %d Debian packages, %d components,%s %s\n", cmp.Or(path, "The lock of "+owner), outcome,
		len(lock.Debian.Packages), len(lock.Components)+len(lock.Releases), images, lock.Go.Version)
	return err
}
