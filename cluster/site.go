package cluster

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

const moveRanges = "correct it, or move network.podCIDRs or network.serviceCIDRs"

// clusterRange returns the pod or service range that holds host, if that is an address.
func (l loader) clusterRange(host string) (netip.Prefix, bool) {
	addr, _ := netip.ParseAddr(host) // No range holds the zero address that a name gives.
	for _, prefix := range slices.Concat(l.common.Network.PodCIDRs, l.common.Network.ServiceCIDRs) {
		if prefix.Contains(addr.Unmap()) {
			return prefix, true
		}
	}
	return netip.Prefix{}, false
}

// checkSiteHost refuses a server of the site's that the cluster's own routes would hide.
func (l loader) checkSiteHost(field, host string) {
	if prefix, ok := l.clusterRange(host); ok {
		l.doc.Faultf(field, "%s lies in %s, which the cluster uses itself, so nodes could not reach it; "+moveRanges, host, prefix)
	}
}

func (l loader) timeServers(list string, written []string) []string {
	servers := hosts(written)
	for i, server := range servers {
		l.checkSiteHost(yamlfile.Index(list, i), server)
	}
	return servers
}

// checkMirror only warns, since a mirror may run in the cluster.
func (l loader) checkMirror(field string, mirror *url.URL) {
	if prefix, ok := l.clusterRange(mirror.Hostname()); ok {
		l.doc.Warnf(field, "%s lies in %s, so nodes reach it only if it runs in the cluster; otherwise "+moveRanges, mirror.Hostname(), prefix)
	}
}

// unusable holds the ranges in which a node never looks for its address.
var unusable = []netip.Prefix{
	netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("169.254.0.0/16"), netip.MustParsePrefix("224.0.0.0/4"),
	netip.MustParsePrefix("::/127"), netip.MustParsePrefix("fe80::/10"), netip.MustParsePrefix("ff00::/8"),
}

func isUnusable(p netip.Prefix) bool {
	return slices.ContainsFunc(unusable, func(u netip.Prefix) bool { return u.Bits() <= p.Bits() && u.Contains(p.Addr()) })
}

// checkNodeCIDRs refuses ranges that cannot give a node its address. A dual-stack cluster may have
// ranges of one family only.
func (l loader) checkNodeCIDRs(list string, ranges []netip.Prefix) {
	families := slices.Concat(l.common.Network.PodCIDRs, l.common.Network.ServiceCIDRs)
	if len(ranges) == 0 || slices.Contains(slices.Concat(ranges, families), netip.Prefix{}) {
		return
	}
	anyInFamily := false
	for i, p := range ranges {
		sameFamily := func(other netip.Prefix) bool { return other.Addr().Is4() == p.Addr().Is4() }
		inFamily := slices.ContainsFunc(families, sameFamily)
		anyInFamily = anyInFamily || inFamily
		if !isUnusable(p) {
			continue
		}
		report := l.doc.Warnf
		if inFamily && !slices.ContainsFunc(ranges, func(other netip.Prefix) bool { return sameFamily(other) && !isUnusable(other) }) {
			report = l.doc.Faultf
		}
		report(yamlfile.Index(list, i), "%s is a loopback, link-local or multicast range, where no node takes its address; name the machines' network", p)
	}
	if !anyInFamily {
		l.doc.Faultf(list, "has no range of the cluster's IP family, which is that of %s; add one, or change network.podCIDRs and network.serviceCIDRs", families[0])
	}
}

// checkPeerHosts refuses a peer that names no particular machine.
func (l loader) checkPeerHosts() {
	for i, peer := range l.common.ControlPlane.Peers {
		if isLocalHost(peer) {
			l.doc.Rejectf(yamlfile.Index("controlPlane.peers", i),
				"is a loopback or link-local host, which no node takes for its own; give the control plane's address or DNS name, or leave peers out")
		}
	}
	if isLocalHost(l.common.ControlPlane.Discovery.DNS) {
		l.doc.Rejectf("controlPlane.discovery.dns", "is a loopback or link-local host; give a DNS name that has each control plane's address")
	}
}

func isLocalHost(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return addr.IsLoopback() || addr.IsLinkLocalUnicast() ||
		strings.HasSuffix("."+strings.TrimSuffix(host, ".localdomain"), ".localhost") || host == "ip6-localhost" || host == "ip6-loopback"
}
