package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/imgctl/imgctl"
	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/localcluster"
	"github.com/imgctl/imgctl/internal/vm"
	"github.com/imgctl/imgctl/profiles"
)

const (
	defaultRunTimeout = 45 * time.Minute
	// These are kubeadm's own minimums for a control plane.
	minCPUs      = 2
	minMemoryMiB = 2048
)

type runFlags struct {
	choice                 profileFlags
	sources                builderFlags
	output                 string
	controlPlanes, workers int
	check, verbose         bool
	timeout                time.Duration
	machine                vm.Config
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run (--profile P | -f FILE)",
		Short: "Boot a cluster in QEMU, building its image if needed",
		Long: "Boot a one-node cluster in QEMU and keep it running until Ctrl-C, which discards it.\n" +
			"With --profile it gets throwaway settings and secrets; with a cluster file, that file's.",
		Example: "  imgctl run --profile cilium-kpr\n  imgctl run --profile cilium-kpr --check",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.choice.register(cmd)
	f.sources.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", defaultOutputDir, "the folder for the image, the machine's disk and its console log")
	flags.IntVar(&f.controlPlanes, "control-planes", 1, "how many control planes to boot")
	flags.IntVar(&f.workers, "workers", 0, "how many workers to boot")
	flags.BoolVar(&f.check, "check", false, "run the checks, power off, and exit with their result")
	flags.BoolVar(&f.machine.Offline, "offline", false, "cut the machine off from the network (default with --check)")
	flags.BoolVar(&f.verbose, "console", false, "show the whole console, not just the first-boot steps")
	flags.IntVar(&f.machine.CPUs, "cpus", vm.DefaultCPUs, "the machine's CPUs")
	flags.IntVar(&f.machine.MemoryMiB, "memory", vm.DefaultMemoryMiB, "the machine's memory in MiB")
	flags.DurationVar(&f.timeout, "timeout", defaultRunTimeout, "how long booting and the checks may take")
	return cmd
}

func (f *runFlags) validate() error {
	switch {
	case f.controlPlanes != 1 || f.workers != 0:
		return errors.New("more than one node is not supported by this release: use --control-planes 1 --workers 0")
	case f.machine.CPUs < minCPUs || f.machine.MemoryMiB < minMemoryMiB:
		return fmt.Errorf("a control plane needs at least --cpus %d and --memory %d", minCPUs, minMemoryMiB)
	case f.timeout <= 0:
		return errors.New("--timeout must be more than zero, such as 30m")
	}
	return nil
}

func (f *runFlags) run(cmd *cobra.Command) error {
	if err := f.validate(); err != nil {
		return usageError{err}
	}
	if !cmd.Flags().Changed("offline") {
		f.machine.Offline = f.check
	}
	profile, err := f.choice.load()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(f.output, 0o755); err != nil {
		return err
	}
	if f.machine.Dir, err = os.MkdirTemp(f.output, "run-"); err != nil {
		return err
	}
	defer os.RemoveAll(f.machine.Dir)

	// The secrets are read first, so that a fault in them does not wait for a build.
	clusterFile, err := f.clusterFile(profile)
	if err != nil {
		return err
	}
	session := runSession{cmd: cmd, runFlags: f}
	if err := session.readCredentials(clusterFile); err != nil {
		return err
	}
	b, err := f.sources.open(cmd)
	if err != nil {
		return err
	}
	manifest, err := b.Build(cmd.Context(), builder.Request{Profile: profile, Dir: f.output, Source: imgctl.FirstbootdSource})
	if err != nil {
		return err
	}
	image, _ := manifest.File(builder.DefaultFormat)
	f.machine.Image = filepath.Join(f.output, image.Name)
	host, err := findQEMU(cmd.Context(), b, profile)
	if err != nil {
		return err
	}
	return session.boot(host)
}

// clusterFile returns the user's cluster file, or makes one if only a profile was named.
func (f *runFlags) clusterFile(profile *profiles.Profile) (string, error) {
	if f.choice.profile == "" {
		path := cmp.Or(f.choice.file, cluster.FileName)
		// A file that yielded a profile and is none itself is a cluster file.
		if _, notProfile := profiles.Load(path); notProfile != nil {
			settings, err := cluster.Load(path)
			if err != nil {
				return "", err
			}
			return path, localcluster.CheckFit(settings, f.machine)
		}
	}
	dir := filepath.Join(f.machine.Dir, "cluster")
	return filepath.Join(dir, cluster.FileName), cluster.Init(dir, "local", cmp.Or(profile.Path, profile.Name))
}

func findQEMU(ctx context.Context, b *builder.Builder, profile *profiles.Profile) (vm.Host, error) {
	if host, ok := vm.FindHost(); ok {
		return host, nil
	}
	dir, err := b.Tools(ctx, profile, builder.VMTools)
	return vm.HostIn(dir), err
}
