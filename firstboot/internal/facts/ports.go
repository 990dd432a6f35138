package facts

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Mismatch is a link that a config names and the machine lacks.
type Mismatch struct {
	// Wanted describes the link, and lists those that exist.
	Wanted string
	// Degraded marks a member of a bond that has another.
	Degraded bool
}

// MatchPorts compares the links that a config names with the machine's.
func MatchPorts(ports []host.Port, config nodeconfig.Config) []Mismatch {
	has := func(id string) bool {
		mac, err := net.ParseMAC(id)
		return slices.ContainsFunc(ports, func(p host.Port) bool {
			return err == nil && bytes.Equal(p.MAC, mac) || slices.Contains(p.Names, id)
		})
	}
	if len(config.MACs) > 0 && !slices.ContainsFunc(config.MACs, has) {
		wanted := fmt.Sprintf("a link with the MAC address %s (%s)", strings.Join(config.MACs, " or "), describePorts(ports))
		// Early in a boot no link has its driver yet, which says nothing about the config.
		if len(ports) > 0 {
			wanted += fmt.Sprintf(": this config is for another machine, %s; boot this one with its own, or correct `macs`", config.Name)
		}
		return []Mismatch{{Wanted: wanted}}
	}
	var mismatches []Mismatch
	for _, iface := range config.Interfaces {
		ids := portsOf(iface)
		for _, id := range ids {
			if has(id) {
				continue
			}
			how := "the name"
			if _, err := net.ParseMAC(id); err == nil {
				how = "the MAC address"
			}
			mismatches = append(mismatches, Mismatch{
				Wanted:   fmt.Sprintf("a link with %s %s, for interface %s (%s); fit it, or correct `interfaces`", how, id, iface.Name, describePorts(ports)),
				Degraded: slices.ContainsFunc(ids, has),
			})
		}
	}
	return mismatches
}

// portsOf returns the MAC addresses or names of the ports that an interface is made of.
func portsOf(iface nodeconfig.Interface) []string {
	switch {
	case iface.VLAN != nil:
		return nil
	case iface.Bond != nil:
		return iface.Bond.Members
	case iface.MAC != "":
		return []string{iface.MAC}
	}
	return []string{iface.Name}
}

func describePorts(ports []host.Port) string {
	if len(ports) == 0 {
		return "the machine has no links; the image may lack their driver"
	}
	var parts []string
	for _, port := range ports {
		parts = append(parts, strings.TrimSpace(port.Names[0]+" "+port.MAC.String()))
	}
	return "the machine has " + strings.Join(parts, ", ")
}
