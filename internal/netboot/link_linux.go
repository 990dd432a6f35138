package netboot

import (
	"errors"
	"net/netip"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// bind ties a new socket to the interface. An address alone would not: Linux takes packets for any
// of its addresses from any interface.
func (l link) bind(_, _ string, socket syscall.RawConn) error {
	var err error
	return errors.Join(socket.Control(func(fd uintptr) { err = unix.BindToDevice(int(fd), l.name) }), err)
}

// neighbour returns the MAC that the kernel has for an address, or nothing.
func (l link) neighbour(address netip.Addr) (mac string) {
	// An interrupted listing still has true entries. Without one, the peer is refused and asks again.
	neighbours, _ := netlink.NeighList(l.index, unix.AF_INET)
	for _, n := range neighbours {
		if n.IP.Equal(address.AsSlice()) && n.State&(unix.NUD_INCOMPLETE|unix.NUD_FAILED) == 0 {
			mac = n.HardwareAddr.String()
		}
	}
	return mac
}
