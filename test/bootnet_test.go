//go:build e2e

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
)

// The boot network lies in the test's own namespace.
const (
	bootBridge, bootTap = "boot", "machine"
	dhcpAddress         = "192.0.2.1"
	serverAddress       = "192.0.2.2"
)

// startBootNetwork joins this namespace, a tap device and the site's DHCP server. That is a real
// dnsmasq on a host of its own, which knows nothing of booting unless flags tell it.
func startBootNetwork(t testing.TB, flags ...string) {
	raiseLoopback(t)
	script := `read -r _ && ip address add ` + dhcpAddress + `/24 dev lan && ip link set lan up && exec dnsmasq "$@"`
	dnsmasq := exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, "sh",
		"--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-ping", "--dhcp-range=192.0.2.100,192.0.2.199",
		"--dhcp-leasefile=" + filepath.Join(t.TempDir(), "leases")}, flags...)...)
	dnsmasq.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	dnsmasq.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	cabled, err := dnsmasq.StdinPipe()
	must(t, err)
	keepRunning(t, dnsmasq)

	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: bootBridge}}
	for _, link := range []netlink.Link{
		bridge,
		&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "dhcp"}, PeerName: "lan", PeerNamespace: netlink.NsPid(dnsmasq.Process.Pid)},
		newTap(bootTap),
	} {
		must(t, netlink.LinkAdd(link))
		t.Cleanup(func() { _ = netlink.LinkDel(link) })
		if link != netlink.Link(bridge) {
			must(t, netlink.LinkSetMaster(link, bridge))
		}
		must(t, netlink.LinkSetUp(link))
	}
	address, err := netlink.ParseAddr(serverAddress + "/24")
	must(t, err)
	must(t, netlink.AddrAdd(bridge, address))
	_, err = fmt.Fprintln(cabled)
	must(t, err)
}

// newTap names its owner, since the default, root, does not exist in the test's namespace.
func newTap(name string) *netlink.Tuntap {
	return &netlink.Tuntap{
		LinkAttrs: netlink.LinkAttrs{Name: name}, Mode: netlink.TUNTAP_MODE_TAP, Flags: netlink.TUNTAP_NO_PI,
		Owner: uint32(os.Getuid()), Group: uint32(os.Getgid()),
	}
}

// keepRunning starts a server, which must last as long as the test.
func keepRunning(t testing.TB, cmd *exec.Cmd) {
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	must(t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := cmd.Wait(); t.Context().Err() == nil {
			t.Errorf("%s ended early: %v", cmd, err)
		}
	}()
	t.Cleanup(func() { <-ended })
}
