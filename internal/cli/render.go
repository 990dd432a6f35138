package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/render"
	"github.com/imgctl/imgctl/manifests"
)

type renderFlags struct {
	file, dir        string
	role, pool, node string
	name             string
	addresses        []string
	providerID       string
	link             manifests.Link
	cpus, memoryMiB  int
	staticPods       bool
	sources          builderFlags
}

func newRenderCommand() *cobra.Command {
	var f renderFlags
	cmd := &cobra.Command{
		Use:   "render (--role R --name N --address A[,A] | --node N) -o DIR",
		Short: "Write the files that a node would get, for reading",
		Long: "Write the files that a node would get, each at its path under DIR, and the add-ons under DIR/addons.\n" +
			"Secrets are redacted, and none are needed. It prints the revision that the Node will show.",
		Example: "  imgctl render --role control-plane --name cp1 --address 192.0.2.21 -o rendered\n" +
			"  imgctl render -f prod/cluster.yaml --node cp1 --static-pods -o rendered",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", cluster.FileName, "the cluster file")
	flags.StringVarP(&f.dir, "output", "o", "", "a new or empty folder, or one that render wrote before")
	flags.StringVar(&f.role, "role", "", "what the machine does: control-plane or worker")
	flags.StringVar(&f.pool, "pool", "", "the machine's pool; it is a worker unless --role says otherwise")
	flags.StringVar(&f.node, "node", "", "a machine under nodes, which gives the role, the name and any static addresses")
	flags.StringVar(&f.name, "name", "", "the node's name")
	flags.StringSliceVar(&f.addresses, "address", nil, "the node's address in each of the cluster's IP families")
	flags.StringVar(&f.providerID, "provider-id", "", "the ID that the node would take from its cloud, with cloudProvider: external")
	flags.StringVar(&f.link.Name, "link", "", "the name of the link that holds the first address, for the VIP (default: from interfaces, or LINK)")
	flags.IntVar(&f.link.MTU, "mtu", 0, "that link's MTU, for Cilium (default: from interfaces, or 1500)")
	flags.IntVar(&f.cpus, "cpus", minCPUs, "the machine's CPUs, which scale the kubelet's reservations")
	flags.IntVar(&f.memoryMiB, "memory", minMemoryMiB, "the machine's memory in MiB, likewise")
	flags.BoolVar(&f.staticPods, "static-pods", false, "also run the pinned kubeadm for a control plane's static pods; the first use compiles it")
	f.sources.register(cmd)
	return cmd
}

func (f *renderFlags) run(cmd *cobra.Command) error {
	if err := f.check(); err != nil {
		return invalid.Mark(err)
	}
	c, err := cluster.Load(f.file)
	if err != nil {
		return err
	}
	request, err := f.request(c)
	if err != nil {
		return err
	}
	if request.Image, err = builder.Describe(c.Profile); err != nil {
		return err
	}
	result, err := render.Node(request)
	if err != nil {
		return err
	}
	// A worker has no static pods.
	if f.staticPods && request.Config.Role != nodeconfig.Worker {
		b, err := f.sources.open(cmd)
		if err != nil {
			return err
		}
		program, err := b.Kubeadm(cmd.Context(), c.Profile)
		if err != nil {
			return err
		}
		pods, err := render.StaticPods(cmd.Context(), program, result)
		if err != nil {
			return err
		}
		result.Files = append(result.Files, pods...)
	}
	if err := render.Write(f.dir, result.Files); err != nil {
		return err
	}
	revision := cmp.Or(result.Revision, "unknown, as it covers a file in secrets/ that render does not read")
	fmt.Fprintf(cmd.OutOrStdout(), "%s: %d files of node %s, revision %s\n", f.dir, len(result.Files), request.Name, revision)
	return nil
}

func (f *renderFlags) check() error {
	switch {
	case f.dir == "":
		return errors.New("name the folder to write with -o")
	case f.node != "" && f.role+f.name+f.pool != "":
		return errors.New("--node takes the role, name and pool from the cluster file; leave out --role, --name and --pool")
	case f.node == "" && (f.role+f.pool == "" || f.name == "" || len(f.addresses) == 0):
		return errors.New("say which node to render: with --role, --name and --address, or with --node")
	case f.node == "" && len(validation.IsDNS1123Subdomain(f.name)) > 0:
		return fmt.Errorf("%q cannot be a node's name; use lower-case letters, digits, dashes and dots", f.name)
	case f.link.MTU < 0 || strings.ContainsFunc(f.link.Name, unicode.IsSpace):
		return errors.New("--link must be one link's name, and --mtu positive")
	case f.cpus < 1 || f.memoryMiB < 1:
		return errors.New("--cpus and --memory must be positive")
	}
	return nil
}

func (f *renderFlags) request(c *cluster.Cluster) (render.Request, error) {
	selector := cluster.Selector{Role: nodeconfig.Role(f.role), Pool: f.pool, Node: f.node}
	config, err := c.Resolve(selector)
	if err != nil {
		return render.Request{}, err
	}
	request := render.Request{
		Config: config, Secrets: c.RedactedSecrets(selector), Name: f.name, Link: f.link,
		Capacity: manifests.Capacity{CPUs: f.cpus, MemoryBytes: int64(f.memoryMiB) << 20}, ProviderID: f.providerID,
	}
	if f.node != "" {
		request.Name = config.Name
	}
	if len(f.addresses) == 0 {
		request.Addresses = render.StaticAddresses(config)
	}
	for _, text := range f.addresses {
		addr, err := netip.ParseAddr(strings.TrimSpace(text))
		if err != nil {
			return render.Request{}, invalid.Errorf("--address %q is not an IP address; give one such as 192.0.2.21, without a mask", text)
		}
		request.Addresses = append(request.Addresses, addr)
	}
	return request, nil
}
