//go:build e2e

package test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const isolatedVariable = "IMGCTL_TEST_ISOLATED"

// isolated reports whether runIsolated started this process.
func isolated() bool { return os.Getenv(isolatedVariable) != "" }

// runIsolated runs the test again in a network namespace that has only a loopback. A guest there
// reaches the test's servers at its gateway, and nothing else. It needs no root.
func runIsolated(t *testing.T) {
	// Servers that start as root would switch to a user whom the namespace lacks.
	const ordinaryID = 1000
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, AmbientCaps: []uintptr{unix.CAP_NET_ADMIN}, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: os.Getgid(), Size: 1}},
	}
	text, err := output(t, cmd)
	if err != nil {
		t.Fatalf("in user and network namespaces of its own: %v", err)
	}
	wantText(t, text, "--- PASS: "+t.Name())
}

// raiseLoopback is the first step of an isolated test.
func raiseLoopback(t *testing.T) {
	link, err := netlink.LinkByName("lo")
	must(t, err)
	must(t, netlink.LinkSetUp(link))
}
