//go:build !linux

package netboot

import (
	"errors"
	"net/netip"
	"syscall"
)

// bind refuses every socket, since the server knows machines by Linux's neighbour table.
func (link) bind(string, string, syscall.RawConn) error {
	return errors.New("the boot server needs Linux; run it on a Linux machine in the nodes' subnet")
}

func (link) neighbour(netip.Addr) string { return "" }
