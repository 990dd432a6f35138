package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/isoembed"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

type embedFlags struct {
	ignition, file, defaultPool, role, pool, node, output string
	wipe                                                  bool
}

func newISOEmbedCommand() *cobra.Command {
	var f embedFlags
	cmd := &cobra.Command{
		Use:   "embed ISO [--default-pool POOL | --role ROLE | --pool POOL | --node NODE | --ignition FILE]",
		Short: "Put a cluster's configs, or one Ignition config, into an ISO",
		Long: "Put Ignition configs into an ISO, in place of all that it held before.\n" +
			"By default each node of the cluster file gets its config by its MAC addresses, and other machines get none.\n" +
			"The ISO then holds private keys, so it gets mode 0600: keep it, and its copies, as you would a password.",
		Example: "  imgctl iso embed out/prod-amd64.iso --default-pool storage\n" +
			"  imgctl iso embed out/prod-amd64.iso --role worker --wipe -o secrets/worker.iso\n" +
			"  imgctl iso embed out/prod-amd64.iso --ignition secrets/node.ign",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	cmd.Flags().StringVarP(&f.file, "file", "f", cluster.FileName, "the cluster file; secrets/ lies beside it")
	cmd.Flags().StringVar(&f.defaultPool, "default-pool", "", "make any machine that is not in nodes a worker of this `pool`")
	cmd.Flags().StringVar(&f.role, "role", "", "embed one config for any machine: that of a control-plane or a worker")
	cmd.Flags().StringVar(&f.pool, "pool", "", "embed one config for any machine: this pool's, as a worker unless --role says otherwise")
	cmd.Flags().StringVar(&f.node, "node", "", "embed only this node's config; for any machine if it has no MAC addresses")
	cmd.Flags().StringVar(&f.ignition, "ignition", "", "embed the Ignition config in this `file`, for any machine")
	cmd.Flags().BoolVar(&f.wipe, "wipe", false, "let each machine overwrite its selected disk once, whatever that holds")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "write a copy to this `file` (default: change the ISO itself)")
	cmd.MarkFlagsMutuallyExclusive("ignition", "file")
	cmd.MarkFlagsMutuallyExclusive("ignition", "default-pool", "node", "role")
	cmd.MarkFlagsMutuallyExclusive("ignition", "default-pool", "node", "pool")
	return cmd
}

func (f embedFlags) run(cmd *cobra.Command, path string) error {
	if err := refuseEmpty(cmd, "file", "default-pool", "role", "pool", "node", "ignition", "output"); err != nil {
		return err
	}
	iso, err := isoembed.Open(path)
	if err != nil {
		return err
	}
	defer iso.Close()
	contents, err := f.contents(cmd, iso)
	if err != nil {
		return err
	}
	if f.wipe {
		contents.Wipe = rand.Text()
	}
	if err := iso.Embed(cmd.Context(), contents.Configs, f.output); err != nil {
		return err
	}
	printEmbedNotes(cmd, cmp.Or(f.output, path), contents)
	return iso.Summarize(contents.Configs).Print(cmd.OutOrStdout())
}

func (f embedFlags) contents(cmd *cobra.Command, iso *isoembed.ISO) (isoembed.Contents, error) {
	if f.ignition != "" {
		return isoembed.FromFile(f.ignition)
	}
	c, err := cluster.Load(f.file)
	if err == nil {
		err = iso.Suits(c)
	}
	if err != nil {
		return isoembed.Contents{}, err
	}
	secrets, err := cluster.OpenSecrets(f.file)
	if err != nil {
		return isoembed.Contents{}, err
	}
	printClusterWarnings(cmd, c)
	if selector := (cluster.Selector{Role: nodeconfig.Role(f.role), Pool: f.pool, Node: f.node}); selector != (cluster.Selector{}) {
		return isoembed.Selected(c, secrets, selector)
	}
	return isoembed.ByMAC(cmd.Context(), c, secrets, f.defaultPool)
}

func printEmbedNotes(cmd *cobra.Command, path string, contents isoembed.Contents) {
	stderr := cmd.ErrOrStderr()
	for _, warning := range contents.Warnings {
		fmt.Fprintln(stderr, "imgctl: warning:", warning)
	}
	if contents.Wipe != "" && contents.Default != nil {
		fmt.Fprintln(stderr, "imgctl: warning: any machine that boots this ISO loses what its selected disk holds")
	}
	fmt.Fprintf(stderr, "%s holds credentials, so it has mode 0600. Keep it, and its copies, as you would a password.\n", path)
	checksums := filepath.Join(filepath.Dir(path), imagemeta.ChecksumsName)
	listing, _ := os.ReadFile(checksums) // Without one there is nothing to say.
	if slices.ContainsFunc(strings.Fields(string(listing)), func(word string) bool { return strings.TrimPrefix(word, "*") == filepath.Base(path) }) {
		fmt.Fprintf(stderr, "It no longer matches %s; `imgctl iso reset` gives the built bytes back.\n", checksums)
	}
}
