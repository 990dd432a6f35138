package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl"
	"github.com/imgctl/imgctl/builder"
)

const defaultOutputDir = "out"

// builderFlags are shared by the commands that download.
type builderFlags struct{ options builder.Options }

func (f *builderFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.options.Mirror, "mirror", "", "a Debian mirror's URL (default $IMGCTL_MIRROR, then this machine's apt sources)")
	cmd.Flags().StringVar(&f.options.ManifestMirror, "manifest-mirror", "", "a URL that serves upstream's manifests at their own paths (default $IMGCTL_MANIFEST_MIRROR)")
	cmd.Flags().StringSliceVar(&f.options.RegistryMirrors, "registry-mirror", nil, "REGISTRY=URL for one container registry, or URL for all (default $IMGCTL_REGISTRY_MIRROR)")
	cmd.Flags().StringSliceVar(&f.options.DownloadMirrors, "download-mirror", nil, "HOST=URL for one host's programs and charts, or a URL with a folder for each host (default $IMGCTL_DOWNLOAD_MIRROR)")
}

func (f *builderFlags) open(cmd *cobra.Command) (*builder.Builder, error) {
	f.options.Progress = cmd.ErrOrStderr()
	return builder.New(f.options)
}

func newBuildCommand() *cobra.Command {
	var (
		choice  profileFlags
		sources builderFlags
		request = builder.Request{Source: imgctl.FirstbootdSource}
	)
	cmd := &cobra.Command{
		Use:   "build (--profile P | -f FILE)",
		Short: "Build a profile's image",
		Long: "Build a profile's image from the inputs that its lock pins, and print the images' paths.\n" +
			"For a cloud's format it also shows the commands that import it.\n" +
			"The first build compiles Kubernetes and Cilium from source; later ones use the cache.",
		Example: "  imgctl build --profile cilium-kpr\n  imgctl build -f prod/cluster.yaml --format iso,pxe,aws -o images",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := refuseEmpty(cmd, "keys", "sign-command"); err != nil {
				return err
			}
			if request.Profile, err = choice.load(); err != nil {
				return err
			}
			b, err := sources.open(cmd)
			if err != nil {
				return err
			}
			manifest, err := b.Build(cmd.Context(), request)
			if err != nil {
				return err
			}
			for _, file := range manifest.Files {
				fmt.Fprintln(cmd.OutOrStdout(), filepath.Join(request.Dir, file.Name))
			}
			for _, format := range slices.Compact(slices.Sorted(slices.Values(request.Formats))) {
				if commands := builder.ImportCommands(manifest, request.Dir, format); commands != "" {
					fmt.Fprintf(cmd.ErrOrStderr(), "\nTo import the %s image:\n%s", format, commands)
				}
			}
			return nil
		},
	}
	choice.register(cmd)
	sources.register(cmd)
	cmd.Flags().StringSliceVar(&request.Formats, "format", []string{builder.DefaultFormat}, "the formats to write: "+strings.Join(builder.Formats(), ", "))
	cmd.Flags().StringVar(&sources.options.Bundle, "bundle", "", "take downloads from this file of 'imgctl bundle export'")
	cmd.Flags().BoolVar(&sources.options.Offline, "offline", false, "fail rather than use the network")
	cmd.Flags().StringVar(&request.Keys, "keys", "", "sign for Secure Boot, with this folder of 'imgctl keys'")
	cmd.Flags().StringVar(&request.SignCommand, "sign-command", "", "a shell command to use for db.key: it reads a SHA-256 digest, and writes its RSA signature")
	cmd.Flags().StringVar(&request.Arch, "arch", "amd64", "the machines' architecture: amd64 or arm64")
	cmd.Flags().StringVarP(&request.Dir, "output", "o", defaultOutputDir, "the folder for the images, manifest.json and SHA256SUMS")
	return cmd
}
