package host

import (
	"fmt"
	"net"

	"github.com/vishvananda/netlink"
)

// Port is a link that the machine came with, whether or not it is up or part of a bond.
type Port struct {
	// Names holds the link's name, then its alternative names.
	Names []string
	// MAC is the permanent address: a bond gives its own to its members.
	MAC net.HardwareAddr
}

// Ports lists the machine's ports.
func (Linux) Ports() ([]Port, error) {
	all, err := netlink.LinkList()
	if err != nil {
		return nil, fmt.Errorf("list links: %w", err)
	}
	var ports []Port
	for _, link := range all {
		attrs := link.Attrs()
		if attrs.Flags&net.FlagLoopback != 0 || link.Type() == "bond" || link.Type() == "vlan" || ofPodNetwork(link) {
			continue
		}
		port := Port{Names: append([]string{attrs.Name}, attrs.AltNames...), MAC: attrs.HardwareAddr}
		if len(attrs.PermHWAddr) > 0 {
			port.MAC = attrs.PermHWAddr
		} else if member, ok := attrs.Slave.(*netlink.BondSlave); ok {
			port.MAC = member.PermHardwareAddr
		}
		ports = append(ports, port)
	}
	return ports, nil
}
