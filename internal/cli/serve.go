package cli

import (
	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl"
	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/netboot"
)

const defaultHTTPPort = 8080

type serveFlags struct {
	options        netboot.Options
	sources        builderFlags
	images, output string
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve --interface IF",
		Short: "Boot and install the cluster's machines from the network",
		Long: "Boot and install the cluster's machines by PXE or UEFI HTTP boot until Ctrl-C, building the image if needed.\n" +
			"It works beside the network's DHCP server, and hands out no addresses. Machines are known by the MACs in the\n" +
			"cluster file. Their configs hold keys and travel unencrypted: serve only a network that you trust.",
		Example: "  imgctl serve --interface eth1\n  imgctl serve --interface eth1 --images out --default-pool general --wipe cp1",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.sources.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.options.ClusterFile, "file", "f", cluster.FileName, "the cluster file; secrets/ lies beside it")
	flags.StringVar(&f.options.Interface, "interface", "", "the network interface that faces the machines; no other is served")
	flags.StringVar(&f.options.DefaultPool, "default-pool", "", "make every unlisted machine a worker of this `POOL`")
	flags.StringArrayVar(&f.options.Wipe, "wipe", nil, "let this `NODE`, or MAC in the default pool, overwrite its disk once; may be repeated")
	flags.Uint16Var(&f.options.HTTPPort, "http-port", defaultHTTPPort, "the port for the files and the configs")
	flags.StringVar(&f.images, "images", "", "build nothing, and serve the pxe files that a build wrote to this `DIR`")
	flags.StringVarP(&f.output, "output", "o", defaultOutputDir, "the folder to build in")
	cmd.MarkFlagsMutuallyExclusive("images", "output")
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) error {
	if f.options.Interface == "" {
		return invalid.Errorf("name the network interface that faces the machines with --interface; `ip -brief address` lists them")
	}
	if f.images == "" {
		if err := spareSigned(f.output, "serve it with --images, or name another folder with -o"); err != nil {
			return err
		}
	}
	f.options.Out, f.options.Notes = cmd.OutOrStdout(), cmd.ErrOrStderr()
	server, err := netboot.Listen(cmd.Context(), f.options)
	if err != nil {
		return err
	}
	defer server.Close()
	if f.images != "" {
		return server.Serve(cmd.Context(), f.images)
	}
	if err := f.build(cmd); err != nil {
		return err
	}
	return server.Serve(cmd.Context(), f.output)
}

func (f *serveFlags) build(cmd *cobra.Command) error {
	profile, err := cluster.LoadProfile(f.options.ClusterFile)
	if err != nil {
		return err
	}
	b, err := f.sources.open(cmd)
	if err != nil {
		return err
	}
	_, err = b.Build(cmd.Context(), builder.Request{
		Profile: profile, Formats: []string{imagemeta.FormatPXE}, Dir: f.output, Source: imgctl.FirstbootdSource,
	})
	return err
}
