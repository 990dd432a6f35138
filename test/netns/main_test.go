//go:build e2e

package netns

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/profiles"
)

const (
	profileName = "cilium-kpr"
	// workVariable names a folder whose bin already holds the programs.
	workVariable     = "IMGCTL_NETNS_DIR"
	isolatedVariable = "IMGCTL_TEST_ISOLATED"
)

// workDir holds the programs in bin, and each machine's /var/log in logs.
var workDir = os.Getenv(workVariable)

func program(name string) string { return filepath.Join(workDir, "bin", name) }

// TestMain makes the programs, and then runs the tests in namespaces that have no way out.
func TestMain(m *testing.M) {
	var err error
	if os.Getenv(isolatedVariable) != "" && os.Getpid() == 1 {
		if err = furnish(); err == nil {
			m.Run()
		}
	} else if err = makePrograms(); err == nil {
		err = runIsolated()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func makePrograms() (err error) {
	if workDir != "" {
		return nil
	}
	if workDir, err = filepath.Abs("../../out/netns"); err != nil {
		return err
	}
	compile := exec.Command("go", "build", "-tags", "e2e", "-o", program("")+"/", "../../cmd/imgctl", "../../cmd/firstbootd", "./standin")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := compile.Run(); err != nil {
		return err
	}
	profile, profileErr := profiles.Load(profileName)
	b, builderErr := builder.New(builder.Options{Progress: os.Stderr})
	if err := errors.Join(profileErr, builderErr); err != nil {
		return err
	}
	for _, name := range []string{"kubernetes", "kubernetes-node", "etcd", "etcdutl"} {
		path, err := b.Program(context.Background(), profile, strings.TrimSuffix(name, "-node"), name)
		if err != nil {
			return err
		}
		if err := errors.Join(os.RemoveAll(program(name)), os.Symlink(path, program(name))); err != nil {
			return err
		}
	}
	return nil
}

// namespaces makes a process root in namespaces of its own. Whatever it starts ends with it.
func namespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
}

func runIsolated() error {
	runtime.LockOSThread() // Pdeathsig follows the thread.
	cmd := exec.Command(os.Args[0], os.Args[1:]...)
	cmd.Env = []string{isolatedVariable + "=1", workVariable + "=" + workDir, "TMPDIR=" + filepath.Join(workDir, "tmp"), "HOME=" + filepath.Join(workDir, "tmp")}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, namespaces()
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the tests, in user namespaces of their own: %w", err)
	}
	return nil
}

// hostsPath is mounted at /etc/hosts, for the operator and for every machine.
func hostsPath() string { return filepath.Join(os.TempDir(), "hosts") }

// furnish keeps the machines' disks in memory, where they end with the namespace.
func furnish() error {
	loopback, err := netlink.LinkByName("lo")
	if err = errors.Join(err, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), os.MkdirAll(os.TempDir(), 0o755)); err != nil {
		return err
	}
	return errors.Join(
		netlink.LinkSetUp(loopback),
		unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		unix.Mount("tmpfs", os.TempDir(), "tmpfs", 0, ""),
		os.WriteFile(hostsPath(), nil, 0o644),
		unix.Mount(hostsPath(), "/etc/hosts", "", unix.MS_BIND, ""),
	)
}
