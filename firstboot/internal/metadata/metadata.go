// Package metadata keeps pods from a cloud's metadata service, whose user data holds the node's
// credential.
package metadata

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// services are all guarded on every platform, since a node may not know which it is on.
var services = []netip.Addr{
	netip.MustParseAddr("169.254.169.254"),    // AWS, Azure, GCP, Hetzner, OpenStack and most others
	netip.MustParseAddr("168.63.129.16"),      // Azure's wire server
	netip.MustParseAddr("169.254.42.42"),      // Scaleway
	netip.MustParseAddr("100.100.100.200"),    // Alibaba
	netip.MustParseAddr("fd00:ec2::254"),      // AWS
	netip.MustParseAddr("fd20:ce::254"),       // GCP
	netip.MustParseAddr("fe80::a9fe:a9fe"),    // OpenStack
	netip.MustParseAddr("fd00:42::42"),        // Scaleway
	netip.MustParseAddr("fd00:a9fe:a9fe::1"),  // Akamai
	netip.MustParseAddr("fd00:c1::a9fe:a9fe"), // Oracle
}

// openPorts are DNS and NTP, which some clouds serve at the same addresses.
var openPorts = []uint16{53, 123}

// These come before Cilium's rules, which start at 9.
const (
	exemptPriority = 4 + iota
	refusePriority
	resumePriority
)

// protocol marks the rules as imgctl's. No routing daemon has this number.
const protocol = 105

// Guard has the kernel refuse to forward to the metadata services, or undoes that if the config
// opens them to pods. The host's own traffic is not forwarded, so it passes. The rules last until
// the next boot.
func Guard(config nodeconfig.Config) error {
	for _, family := range []int{unix.AF_INET, unix.AF_INET6} {
		change, what := add, "close the cloud's metadata service to pods"
		if config.Network.PodsReachMetadata {
			change, what = remove, "open the cloud's metadata service to pods"
		}
		// A kernel booted without IPv6 has nothing to guard there.
		if err := change(rules(family)); err != nil && (family == unix.AF_INET || !errors.Is(err, unix.EAFNOSUPPORT)) {
			return fmt.Errorf("%s: %w; the kernel must have policy routing", what, err)
		}
	}
	return nil
}

// rules lists the refusals last, so that they never stand without their exceptions.
func rules(family int) []*netlink.Rule {
	var all []*netlink.Rule
	rule := func(priority int, action uint8) *netlink.Rule {
		r := netlink.NewRule()
		r.Family, r.Priority, r.Type, r.Protocol = family, priority, action, protocol
		if action == unix.FR_ACT_GOTO {
			r.Goto = resumePriority
		}
		all = append(all, r)
		return r
	}
	// Exceptions jump here, and so still meet the site's and the CNI's own rules.
	rule(resumePriority, unix.FR_ACT_NOP)
	rule(exemptPriority, unix.FR_ACT_GOTO).IifName = "lo"
	for _, port := range openPorts {
		rule(exemptPriority, unix.FR_ACT_GOTO).Dport = netlink.NewRulePortRange(port, port)
	}
	for _, addr := range services {
		if addr.Is4() == (family == unix.AF_INET) {
			rule(refusePriority, unix.FR_ACT_PROHIBIT).Dst = &net.IPNet{IP: addr.AsSlice(), Mask: net.CIDRMask(addr.BitLen(), addr.BitLen())}
		}
	}
	return all
}

func add(rules []*netlink.Rule) error {
	for _, rule := range rules {
		if err := netlink.RuleAdd(rule); err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	return nil
}

func remove(rules []*netlink.Rule) error {
	for _, rule := range slices.Backward(rules) {
		if err := netlink.RuleDel(rule); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}
