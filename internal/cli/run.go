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
	"github.com/imgctl/imgctl/internal/invalid"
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
	choice               profileFlags
	sources              builderFlags
	output               string
	shape                localcluster.Shape
	check, keep, verbose bool
	timeout              time.Duration
	machine              vm.Config
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run (--profile P | -f FILE)",
		Short: "Boot a cluster in QEMU, building its image if needed",
		Long: "Boot a cluster in QEMU and keep it running until Ctrl-C, which discards it.\n" +
			"With --profile it gets throwaway settings and secrets; with a cluster file, that file's.\n" +
			"The machines have the addresses from 10.0.2.15 up, control planes first.",
		Example: "  imgctl run --profile cilium-kpr\n  imgctl run --profile cilium-kpr --check\n" +
			"  imgctl run --profile flannel --control-planes 3 --workers 1",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.choice.register(cmd)
	f.sources.register(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", defaultOutputDir, "the folder for the image, the machines' disks and their console logs")
	flags.IntVar(&f.shape.ControlPlanes, "control-planes", 1, "how many control planes to boot")
	flags.IntVar(&f.shape.Workers, "workers", 0, "how many workers to boot")
	flags.BoolVar(&f.check, "check", false, "run the checks, power off, and exit with their result")
	flags.BoolVar(&f.keep, "keep", false, "with --check, keep the cluster running after the checks, whatever their result")
	flags.BoolVar(&f.machine.Offline, "offline", false, "cut the machines off from the network (default with --check)")
	flags.BoolVar(&f.verbose, "console", false, "show the whole console, not just the first-boot steps")
	flags.IntVar(&f.machine.CPUs, "cpus", vm.DefaultCPUs, "each machine's CPUs")
	flags.IntVar(&f.machine.MemoryMiB, "memory", vm.DefaultMemoryMiB, fmt.Sprintf(
		"each machine's memory in MiB; of several, a control plane gets %d and a worker %d unless this is given",
		localcluster.ControlPlaneMemoryMiB, localcluster.WorkerMemoryMiB))
	flags.BoolVar(&f.machine.DebugShell, "debug-shell", false, "run a root shell in each machine, on a socket in its folder")
	flags.DurationVar(&f.timeout, "timeout", defaultRunTimeout, "how long booting and the checks may take; unless given, it grows for several emulated machines")
	return cmd
}

func (f *runFlags) validate() error {
	switch {
	case f.shape.ControlPlanes < 1 || f.shape.Workers < 0:
		return errors.New("a cluster needs --control-planes 1 or more, and --workers 0 or more")
	case f.shape.Workers > vm.MaxSeats-f.shape.ControlPlanes:
		return fmt.Errorf("at most %d machines can run together; lower --control-planes or --workers", vm.MaxSeats)
	case f.machine.CPUs < minCPUs || f.machine.MemoryMiB < minMemoryMiB:
		return fmt.Errorf("a control plane needs at least --cpus %d and --memory %d", minCPUs, minMemoryMiB)
	case f.timeout <= 0:
		return errors.New("--timeout must be more than zero, such as 30m")
	}
	return nil
}

func (f *runFlags) run(cmd *cobra.Command) error {
	if err := f.validate(); err != nil {
		return invalid.Mark(err)
	}
	if !cmd.Flags().Changed("offline") {
		f.machine.Offline = f.check
	}
	profile, err := f.choice.load()
	if err != nil {
		return err
	}
	if err := spareSigned(f.output, "name another folder with -o"); err != nil {
		return err
	}
	if err := os.MkdirAll(f.output, 0o755); err != nil {
		return err
	}
	if f.machine.Dir, err = os.MkdirTemp(f.output, "run-"); err != nil {
		return err
	}
	defer os.RemoveAll(f.machine.Dir)

	plan := f.newPlan(cmd)
	// The secrets are read first, so that a fault in them does not wait for a build.
	clusterFile, err := f.clusterFile(plan, profile)
	if err != nil {
		return err
	}
	if err := plan.ReadCredentials(clusterFile); err != nil {
		return err
	}
	if err := plan.CheckMemory(); err != nil {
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
	for i := range plan.Machines {
		plan.Machines[i].Image = filepath.Join(f.output, image.Name)
	}
	host, err := findQEMU(cmd.Context(), b, profile)
	if err != nil {
		return err
	}
	session := runSession{cmd: cmd, runFlags: f, plan: plan, clusterFile: clusterFile}
	return session.boot(host)
}

// newPlan also settles the defaults that depend on the number of machines.
func (f *runFlags) newPlan(cmd *cobra.Command) *localcluster.Plan {
	if f.shape.Size() == 1 {
		return localcluster.NewPlan(f.shape, f.machine)
	}
	if !cmd.Flags().Changed("memory") {
		f.machine.MemoryMiB = 0
	}
	plan := localcluster.NewPlan(f.shape, f.machine)
	if !cmd.Flags().Changed("timeout") {
		f.timeout = max(f.timeout, f.timeout*time.Duration(plan.Accel().Slowdown)/vm.DefaultSlowdown)
	}
	return plan
}

// clusterFile returns the user's cluster file, or makes one if only a profile was named.
func (f *runFlags) clusterFile(plan *localcluster.Plan, profile *profiles.Profile) (string, error) {
	if f.choice.profile == "" {
		path := cmp.Or(f.choice.file, cluster.FileName)
		// A file that yielded a profile and is none itself is a cluster file.
		if _, notProfile := profiles.Load(path); notProfile != nil {
			settings, err := cluster.Load(path)
			if err != nil {
				return "", err
			}
			return path, plan.CheckFit(settings)
		}
	}
	return plan.Init(filepath.Join(f.machine.Dir, "cluster"), cmp.Or(profile.Path, profile.Name))
}

func findQEMU(ctx context.Context, b *builder.Builder, profile *profiles.Profile) (vm.Host, error) {
	if host, ok := vm.FindHost(); ok {
		return host, nil
	}
	dir, err := b.Tools(ctx, profile, builder.VMTools)
	return vm.HostIn(dir), err
}
