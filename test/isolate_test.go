//go:build e2e

package test

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const isolatedVariable = "IMGCTL_TEST_ISOLATED"

// isolated reports whether runIsolated started this process.
func isolated() bool { return os.Getenv(isolatedVariable) != "" }

// runIsolated runs the test or subtest again in a network namespace that has only a loopback. A guest there
// reaches the test's servers at its gateway, and nothing else. It needs no root.
func runIsolated(t *testing.T) {
	// Servers that start as root would switch to a user whom the namespace lacks.
	const ordinaryID = 1000
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run="+narrow(testFlag("run"), t.Name()), "-test.skip="+testFlag("skip"))
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL,
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW, unix.CAP_SYS_ADMIN},
		UidMappings: []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: os.Getgid(), Size: 1}},
	}
	text, err := output(t, cmd)
	if err != nil {
		t.Fatalf("in user and network namespaces of its own: %v", err)
	}
	wantText(t, text, "--- PASS: "+t.Name())
}

// runIsolatedWithShippedImage first gets what needs the network: the image in workDir, and QEMU.
func runIsolatedWithShippedImage(t *testing.T) {
	shippedImage(t)
	qemu(t)
	runIsolated(t)
}

func testFlag(name string) string { return flag.Lookup("test." + name).Value.String() }

// narrow returns the filter for one test, and for those of its subtests that filter selects.
func narrow(filter, test string) string {
	names := strings.Split(test, "/")
	own := "^" + strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^") + "$"
	var kept []string
	for _, alternative := range splitFilter(filter, '|') {
		levels, selects := splitFilter(alternative, '/'), true
		for i := range min(len(levels), len(names)) {
			matches, _ := regexp.MatchString(levels[i], names[i]) // The testing package has checked it.
			selects = selects && matches
		}
		if selects {
			kept = append(kept, strings.Join(append([]string{own}, levels[min(len(levels), len(names)):]...), "/"))
		}
	}
	return cmp.Or(strings.Join(kept, "|"), own)
}

// splitFilter splits outside brackets, as the testing package does.
func splitFilter(filter string, separator byte) (parts []string) {
	depth, start := 0, 0
	for i := 0; i < len(filter); i++ {
		switch c := filter[i]; {
		case c == '\\':
			i++
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, filter[start:i]), i+1
		}
	}
	return append(parts, filter[start:])
}

// raiseLoopback is the first step of an isolated test.
func raiseLoopback(t testing.TB) {
	link, err := netlink.LinkByName("lo")
	must(t, err)
	must(t, netlink.LinkSetUp(link))
}
