// Package initrd is what runs between mounting the verified root and starting it.
package initrd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/firmware"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	sysroot = "/sysroot"
	// etcDir holds the changes to /etc, and overlayfs's work folder.
	etcDir = sysroot + "/var/lib/imgctl/etc"
	// provisionedPath exists once a config has been applied in full and is safely on disk.
	provisionedPath = sysroot + "/var/lib/imgctl/provisioned"
)

// Runner runs the initrd's programs.
type Runner interface {
	Run(ctx context.Context, program string, args ...string) ([]byte, error)
	Sync()
}

// Stage prepares /sysroot.
type Stage struct {
	Root   host.Root
	System Runner
	Say    func(string)
	TPM    TPM
	// ListenUnseen delivers the lines that are typed at a console, which does not show them.
	ListenUnseen func(context.Context) <-chan string
	// Pause is the unit of all waiting.
	Pause time.Duration
}

// Run returns an error only if the machine cannot boot. A config that cannot be applied is left for
// the daemon to report, and is fetched again at the next boot.
func (s Stage) Run(ctx context.Context) error {
	// The initrd holds only the drivers that reach the root. The rest are there.
	for _, dir := range []string{"/usr/lib/modules", "/usr/lib/firmware"} {
		if err := s.run(ctx, "mount", "--bind", sysroot+dir, dir); err != nil {
			return err
		}
	}
	// Only the root has the driver. At worst, an installer starts this disk without the firmware's help.
	_ = firmware.UEFI{Root: s.Root, Run: s.run}.Arrive(ctx)
	d, err := s.openDisk()
	if err != nil {
		return err
	}
	var config *fetched
	if d.device, err = s.statePartition(ctx, d.sysfs); errors.Is(err, errNoState) {
		// The config says how large the partition is to be.
		config = s.findConfig(ctx, d)
		err = s.addState(ctx, d, config.nodeJSON)
	}
	if err == nil {
		err = s.openState(ctx, d)
	}
	if err != nil {
		return err
	}
	if s.mayBeProvisioned() {
		s.shutTPM()
		err = s.mountEtc(ctx)
	} else {
		err = s.firstBoot(ctx, d, config)
	}
	if err != nil {
		return err
	}
	nodeJSON, _ := s.Root.ReadFile(sysroot + nodeconfig.Path) // Without it the partition stays as it is.
	s.growState(ctx, d, nodeJSON)
	// /run outlives the initrd, and Ignition's copy of the config holds every secret.
	return s.Root.Remove(fetchedPath)
}

// firstBoot applies a config, which it looks for unless this boot has done so.
func (s Stage) firstBoot(ctx context.Context, d *stateDisk, config *fetched) error {
	if err := s.mountClearedEtc(ctx); err != nil {
		return err
	}
	if config == nil {
		config = s.findConfig(ctx, d)
	}
	if err := s.encryptIfAsked(ctx, d, config); err != nil {
		return err
	}
	s.shutTPM()
	// The config's files may need the room, and its partitions must come after it.
	s.growState(ctx, d, config.nodeJSON)
	problem := s.provision(ctx, config)
	if applied, _ := s.Root.ReadFile(sysroot + nodeconfig.Path); problem == nil && wantsEncryption(applied) && !d.encrypted {
		problem = errors.New("state.encryption needs " + nodeconfig.Path + " in the Ignition config itself; use one that `imgctl ignition` made, and reboot")
	}
	if problem == nil {
		s.System.Sync()
		return s.Root.WriteFile(provisionedPath, nil, 0o644)
	}
	// Half a config must not take effect.
	if err := s.run(ctx, "umount", "--recursive", sysroot+"/etc"); err != nil {
		return err
	}
	return errors.Join(s.mountClearedEtc(ctx), s.Root.WriteFile(nodeconfig.ProblemPath, []byte(problem.Error()+"\n"), 0o644))
}

// mayBeProvisioned errs on the side of keeping /etc, which holds the cluster's keys.
func (s Stage) mayBeProvisioned() bool {
	return slices.ContainsFunc([]string{provisionedPath, sysroot + state.Path}, func(path string) bool {
		_, err := os.Lstat(s.Root.Path(path))
		return !errors.Is(err, fs.ErrNotExist)
	})
}

func (s Stage) mountClearedEtc(ctx context.Context) error {
	if err := s.Root.Remove(etcDir); err != nil {
		return err
	}
	return s.mountEtc(ctx)
}

func (s Stage) mountEtc(ctx context.Context) error {
	upper, work := etcDir+"/upper", etcDir+"/work"
	if err := errors.Join(os.MkdirAll(s.Root.Path(upper), 0o755), os.MkdirAll(s.Root.Path(work), 0o755)); err != nil {
		return err
	}
	// These features would tie the changes to one image's /etc, which an upgrade replaces.
	options := fmt.Sprintf("lowerdir=%s/etc,upperdir=%s,workdir=%s,index=off,xino=off,metacopy=off,redirect_dir=off", sysroot, upper, work)
	return s.run(ctx, "mount", "-t", "overlay", "-o", options, "etc", sysroot+"/etc")
}

func (s Stage) run(ctx context.Context, program string, args ...string) error {
	_, err := s.System.Run(ctx, program, args...)
	return err
}
