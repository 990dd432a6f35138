//go:build e2e

package netns

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
)

const (
	// gateway is the operator's address, and the machines' default route.
	gateway = "192.0.2.1"

	threePeers = "controlPlane: {peers: [192.0.2.11, 192.0.2.12, 192.0.2.13]}\n"
	onePeer    = "controlPlane: {peers: [192.0.2.11]}\n"
	// noSigner suits machines that run no controller manager.
	noSigner = "components: {kubelet: {config: {serverTLSBootstrap: false}}}\n"
)

// site is a network, and the folder in which its operator keeps a cluster's files.
type site struct {
	operator
	bridge      *netlink.Bridge
	usr         usr
	logs, disks string
	machines    []*machine

	mu      sync.Mutex
	output  io.Writer
	started time.Time
}

func newSite(t testing.TB, settings string) *site {
	s := &site{
		operator: newOperator(t, settings), usr: newUsr(t, 0), disks: t.TempDir(), logs: filepath.Join(workDir, "logs", t.Name()),
		output: t.Output(), started: time.Now(),
		bridge: &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "site", Flags: net.FlagUp, TxQLen: -1, HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 1}}},
	}
	must(t, os.RemoveAll(s.logs))
	setHosts(t, "")
	must(t, netlink.LinkAdd(s.bridge))
	t.Cleanup(func() {
		for _, m := range s.machines {
			m.powerOff(t)
		}
		must(t, netlink.LinkDel(s.bridge))
	})
	address, err := netlink.ParseAddr(gateway + "/24")
	must(t, err)
	must(t, netlink.AddrAdd(s.bridge, address))
	return s
}

func setHosts(t testing.TB, lines string) {
	writeFile(t, hostsPath(), []byte("127.0.0.1 localhost\n"+lines), 0o644)
}

func (s *site) say(who, line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(s.output, "%4.0fs %s %s\n", time.Since(s.started).Seconds(), who, strings.TrimPrefix(line, "imgctl: "))
}

// add returns a machine that is off. Its address ends in host.
func (s *site) add(t testing.TB, name string, host byte, config string) *machine {
	m := &machine{
		site: s, name: name, address: netip.AddrFrom4([4]byte{192, 0, 2, host}), config: config,
		usr: s.usr, root: filepath.Join(s.disks, name), pods: "etcd,kube-apiserver",
	}
	m.wipe(t)
	s.machines = append(s.machines, m)
	return m
}

// controlPlane returns cp1 at 192.0.2.11, and so on.
func (s *site) controlPlane(t testing.TB, number byte) *machine {
	return s.add(t, fmt.Sprint("cp", number), 10+number, s.imgctl(t, "ignition", "--role", "control-plane"))
}

// trio returns three control planes that have the very same config.
func (s *site) trio(t testing.TB) (cp1, cp2, cp3 *machine) {
	cp1 = s.controlPlane(t, 1)
	return cp1, s.add(t, "cp2", 12, cp1.config), s.add(t, "cp3", 13, cp1.config)
}

// worker returns w1 at 192.0.2.21, and so on.
func (s *site) worker(t testing.TB, number byte) *machine {
	return s.add(t, fmt.Sprint("w", number), 20+number, s.imgctl(t, "ignition", "--role", "worker"))
}
