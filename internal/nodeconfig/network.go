package nodeconfig

import (
	"fmt"
	"net/netip"
	"slices"
)

// maskLimits holds the shortest and the longest mask that a range may have, by family.
type maskLimits struct {
	v4, v6 [2]int
	// otherCure ends the message, where another setting can move the limits.
	otherCure string
}

var (
	// kubeadm allows at most 2^20 service addresses, and gives the tenth to DNS.
	serviceMasks = maskLimits{v4: [2]int{12, 28}, v6: [2]int{108, 124}}
	nodeMasks    = maskLimits{v4: [2]int{0, 32}, v6: [2]int{0, 128}}

	specialRanges = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("127.0.0.0/8"),
		netip.MustParsePrefix("169.254.0.0/16"),
		netip.MustParsePrefix("224.0.0.0/4"),
		netip.MustParsePrefix("::/8"),
		netip.MustParsePrefix("fe80::/10"),
		netip.MustParsePrefix("ff00::/8"),
	}
)

type namedRange struct {
	field string
	netip.Prefix
}

func (f *faults) network(n Network) {
	nodes := f.ranges("network.nodeCIDRs", n.NodeCIDRs, nodeMasks)
	pods := f.clusterRanges("network.podCIDRs", n.PodCIDRs, f.podMasks(n.PodMaskSize.OrDefault()))
	services := f.clusterRanges("network.serviceCIDRs", n.ServiceCIDRs, serviceMasks)
	f.apart(nodes, slices.Concat(pods, services))
	f.apart(pods, services)

	sameFamily := func(a, b namedRange) bool { return a.Addr().Is4() == b.Addr().Is4() }
	sound := len(pods) > 0 && len(services) > 0 && len(pods) == len(n.PodCIDRs) && len(services) == len(n.ServiceCIDRs)
	if sound && !slices.EqualFunc(pods, services, sameFamily) {
		f.add("network.serviceCIDRs", "must have the same address families as network.podCIDRs, in the same order; set both")
	}
	if !isDNSName(n.DNSDomain) {
		f.add("network.dnsDomain", "must be a lower-case DNS name, such as cluster.local")
	}
}

// podMasks follows from each node's share: the controller manager tracks at most 2^16 of those.
func (f *faults) podMasks(share MaskSizes) maskLimits {
	limits := func(field string, size, least, most int) [2]int {
		if size < least || size > most {
			f.add(field, "must be from %d to %d: it is the mask of each node's share of the pod range", least, most)
			return [2]int{0, 128}
		}
		return [2]int{max(size-16, 0), size}
	}
	return maskLimits{
		v4:        limits("network.podMaskSize.ipv4", share.IPv4, 16, 28),
		v6:        limits("network.podMaskSize.ipv6", share.IPv6, 48, 124),
		otherCure: ", or change network.podMaskSize",
	}
}

// ranges checks each range by itself, and returns the sound ones.
func (f *faults) ranges(list string, prefixes []netip.Prefix, masks maskLimits) []namedRange {
	var sound []namedRange
	for i, prefix := range prefixes {
		field := fmt.Sprintf("%s[%d]", list, i)
		limits := masks.v6
		if prefix.Addr().Is4() {
			limits = masks.v4
		}
		switch {
		case !prefix.IsValid() || prefix.Addr().Is4In6():
			f.add(field, "must be a range in CIDR notation, such as 192.0.2.0/24")
		case prefix != prefix.Masked():
			f.add(field, "%s is an address within a range; write %s", prefix, prefix.Masked())
		case prefix.Bits() < limits[0] || prefix.Bits() > limits[1]:
			f.add(field, "Kubernetes cannot use a range of the size of %s; use a mask from /%d to /%d%s", prefix, limits[0], limits[1], masks.otherCure)
		default:
			sound = append(sound, namedRange{field, prefix})
		}
	}
	return sound
}

// clusterRanges checks ranges from which Kubernetes hands out addresses.
func (f *faults) clusterRanges(list string, prefixes []netip.Prefix, masks maskLimits) []namedRange {
	sound := f.ranges(list, prefixes, masks)
	if len(prefixes) == 0 || len(prefixes) > 2 || (len(sound) == 2 && sound[0].Addr().Is4() == sound[1].Addr().Is4()) {
		f.add(list, "must hold one range, or one IPv4 and one IPv6 range")
		return nil
	}
	for _, r := range sound {
		if i := slices.IndexFunc(specialRanges, r.Overlaps); i >= 0 {
			f.add(r.field, "%s overlaps the special-purpose range %s; choose a private range", r.Prefix, specialRanges[i])
		}
	}
	return sound
}

func (f *faults) apart(these, those []namedRange) {
	for _, a := range these {
		for _, b := range those {
			if a.Overlaps(b.Prefix) {
				f.add(a.field, "%s overlaps %s of %s; move one of them", a.Prefix, b.Prefix, b.field)
			}
		}
	}
}

// outsideCluster refuses a machine's address that the pod or service network would shadow.
func (f *faults) outsideCluster(field, host string, n Network) {
	addr, err := netip.ParseAddr(host)
	if err != nil {
		return
	}
	for _, prefix := range slices.Concat(n.PodCIDRs, n.ServiceCIDRs) {
		if prefix.Contains(addr) {
			f.add(field, "%s lies in %s, which the cluster uses itself; move network.podCIDRs or network.serviceCIDRs", addr, prefix)
		}
	}
}

// amongNodes refuses an address that no node would pick as its own.
func (f *faults) amongNodes(field, host string, n Network) {
	addr, err := netip.ParseAddr(host)
	if err != nil || len(n.NodeCIDRs) == 0 {
		return
	}
	if !slices.ContainsFunc(n.NodeCIDRs, func(p netip.Prefix) bool { return !p.IsValid() || p.Contains(addr) }) {
		f.add(field, "%s lies outside network.nodeCIDRs; correct the address, or add its range there", addr)
	}
}

// inFamilies refuses an address of a family in which nodes have none.
func (f *faults) inFamilies(field, host string, n Network) {
	addr, err := netip.ParseAddr(host)
	if err != nil || len(n.PodCIDRs) == 0 {
		return
	}
	if !slices.ContainsFunc(n.PodCIDRs, func(p netip.Prefix) bool { return !p.IsValid() || p.Addr().Is4() == addr.Is4() }) {
		f.add(field, "%s is of an IP family that the cluster lacks; add ranges of it to network.podCIDRs and network.serviceCIDRs", addr)
	}
}
