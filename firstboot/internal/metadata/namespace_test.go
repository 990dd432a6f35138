package metadata

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/internal/disk/disktest"
)

const isolatedVariable = "IMGCTL_TEST_ISOLATED"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inUserNamespace runs the test again in user and network namespaces of its own, and reports
// whether this is that run.
func inUserNamespace(t *testing.T) bool {
	if os.Getenv(isolatedVariable) != "" {
		return true
	}
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolatedVariable+"=1"), &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		unavailable(t, err)
	}
	switch err := cmd.Wait(); {
	case err != nil:
		t.Fatalf("%v\n%s", err, &output)
	case bytes.Contains(output.Bytes(), []byte("--- SKIP: "+t.Name())):
		t.Skip(output.String())
	case !bytes.Contains(output.Bytes(), []byte("--- PASS: "+t.Name())):
		t.Fatalf("the test did not run:\n%s", &output)
	}
	return false
}

func unavailable(t *testing.T, err error) {
	disktest.Missing(t, fmt.Sprintf("support for user and network namespaces (%v)", err))
}

// namespace is a thread in a new network namespace, which has no way out.
type namespace struct {
	t      *testing.T
	thread int
	work   chan func()
}

func newNamespace(t *testing.T) *namespace {
	n, started := &namespace{t: t, work: make(chan func())}, make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with this goroutine.
		runtime.LockOSThread()
		n.thread = unix.Gettid()
		started <- unix.Unshare(unix.CLONE_NEWNET)
		for f := range n.work {
			f()
		}
	}()
	t.Cleanup(func() { close(n.work) })
	if err := <-started; err != nil {
		unavailable(t, err)
	}
	return n
}

func (n *namespace) try(f func() error) error {
	result := make(chan error)
	n.work <- func() { result <- f() }
	return <-result
}

func (n *namespace) do(f func() error) {
	n.t.Helper()
	must(n.t, n.try(f))
}

func (n *namespace) set(sysctl, value string) {
	n.do(func() error { return os.WriteFile("/proc/sys/net/"+sysctl, []byte(value), 0) })
}

// wire joins two namespaces by a link that has the same name in both.
func (n *namespace) wire(name string, other *namespace) {
	n.do(func() error {
		attrs := netlink.NewLinkAttrs()
		attrs.Name = name
		veth := netlink.NewVeth(attrs)
		veth.PeerName, veth.PeerNamespace = name, netlink.NsPid(other.thread)
		return netlink.LinkAdd(veth)
	})
	for _, end := range []*namespace{n, other} {
		end.onLink(name, netlink.LinkSetUp)
	}
}

func (n *namespace) onLink(name string, f func(netlink.Link) error) {
	n.t.Helper()
	n.do(func() error {
		link, err := netlink.LinkByName(name)
		if err != nil {
			return err
		}
		return f(link)
	})
}

func (n *namespace) assign(name string, prefixes ...string) {
	for _, prefix := range prefixes {
		addr, err := netlink.ParseAddr(prefix)
		must(n.t, err)
		addr.Flags = unix.IFA_F_NODAD
		n.onLink(name, func(link netlink.Link) error { return netlink.AddrAdd(link, addr) })
	}
}

func (n *namespace) routeVia(gateways ...string) {
	for _, gateway := range gateways {
		n.do(func() error {
			return netlink.RouteAdd(&netlink.Route{Gw: net.IP(netip.MustParseAddr(gateway).AsSlice())})
		})
	}
}
