package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl"
	"github.com/imgctl/imgctl/internal/invalid"
)

const bundleExample = "  imgctl bundle export --profile cilium-kpr -o cilium-kpr.bundle\n" +
	"  imgctl build --profile cilium-kpr --offline --bundle cilium-kpr.bundle"

func newBundleCommand() *cobra.Command {
	var (
		choice       profileFlags
		sources      builderFlags
		output, arch string
	)
	export := &cobra.Command{
		Use:   "export (--profile P | -f FILE) -o FILE",
		Short: "Write everything that a lock pins into one file",
		Long: "Write everything that a lock pins into one file, for a build with no network.\n" +
			"Take the same imgctl, the profile with its own files, and the lock along with it.",
		Example: bundleExample,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkOutputFile(output); err != nil {
				return err
			}
			profile, err := choice.load()
			if err != nil {
				return err
			}
			profile.Arch = arch
			b, err := sources.open(cmd)
			if err != nil {
				return err
			}
			if err := b.ExportBundle(cmd.Context(), profile, imgctl.FirstbootdSource, output); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), output)
			return err
		},
	}
	choice.register(export)
	sources.register(export)
	export.Flags().StringVar(&arch, "arch", "amd64", "the machines' architecture: amd64 or arm64")
	export.Flags().StringVarP(&output, "output", "o", "", "the file to write")
	cmd := newGroupCommand("bundle", "Carry a build's inputs across an air gap", export)
	cmd.Example = bundleExample
	return cmd
}

// checkOutputFile finds before the downloads what would fail after them.
func checkOutputFile(path string) error {
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return invalid.Errorf("-o names no file; give the bundle's, such as -o prod.bundle")
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return invalid.Errorf("%w; give -o a file in a folder that exists", err)
	}
	return nil
}
