package cluster

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

const modeBGP = "bgp"

func (l loader) readVIP(written vip) {
	const field = "controlPlane.vip"
	settings := &l.common.ControlPlane
	if written.Address != "" {
		settings.VIP = l.address(field+".address", written.Address)
	}
	l.checkWord(field+".mode", written.Mode, "arp", modeBGP)
	holder := nodeconfig.VIPHolder{Provider: written.Provider, BGP: written.Mode == modeBGP, Interface: unless("auto", written.Interface)}
	if written.Address != "" {
		holder.Provider = cmp.Or(holder.Provider, nodeconfig.Keepalived)
	}
	if holder.Provider == nodeconfig.Keepalived || holder.Provider == nodeconfig.KubeVIP {
		l.checkComponent(field+".provider", holder.Provider)
	}
	holder.Provider = unless(nodeconfig.None, holder.Provider)
	settings.VIPHolder = holder
}

func (l loader) checkWord(field, word string, words ...string) {
	if word != "" && !slices.Contains(words, word) {
		l.doc.Faultf(field, "must be %s", strings.Join(words, " or "))
	}
}

func (l loader) loadBalancer(written loadBalancer) nodeconfig.LoadBalancer {
	lb := nodeconfig.LoadBalancer{Provider: unless(nodeconfig.None, written.Provider), Addresses: append([]nodeconfig.AddressRange(nil), written.Addresses...)}
	l.checkWord("loadBalancer.mode", written.Mode, "l2", modeBGP)
	switch lb.Provider {
	case "":
		if written.Mode != "" {
			l.doc.Faultf("loadBalancer.mode", "there is no load balancer; set loadBalancer.provider, or remove it")
		}
		return lb
	case nodeconfig.MetalLB, nodeconfig.KubeVIP:
		l.checkComponent("loadBalancer.provider", lb.Provider)
		lb.BGP = len(l.common.BGP.Peers) > 0 && !l.common.ControlPlane.VIPHolder.BGP
	case nodeconfig.CiliumBGP:
		lb.BGP = true
	}
	if written.Mode != "" {
		lb.BGP = written.Mode == modeBGP
	}
	return lb
}

// bgpPassword says where a peer's password is. Only an Ignition config needs it.
type bgpPassword struct{ field, file string }

func (l loader) bgp(written bgp) nodeconfig.BGP {
	settings := nodeconfig.BGP{LocalASN: int64(written.LocalASN)}
	for i, entry := range written.Peers {
		field := yamlfile.Index("bgp.peers", i)
		peer := nodeconfig.BGPPeer{Address: l.address(field+".address", entry.Address), ASN: int64(entry.ASN)}
		if entry.PasswordFile != "" {
			l.bgpPasswords[peer.Address.String()] = bgpPassword{field + ".passwordFile", l.locate(entry.PasswordFile)}
		}
		settings.Peers = append(settings.Peers, peer)
	}
	return settings
}

// readBGPPassword quotes neither the file nor its name, which may be the password itself by mistake.
func (c *Cluster) readBGPPassword(p bgpPassword) (string, error) {
	// RFC 2385 and Linux allow no more.
	const longest = 80
	text, err := yamlfile.ReadText(p.file)
	if err != nil {
		return "", errors.New("names no text file that can be read; write the password in one, and give its path from the cluster file's folder")
	}
	text = strings.Trim(text, "\n")
	switch byKubeVIP := c.common.ControlPlane.VIPHolder.BGP || c.common.LoadBalancer.Provider == nodeconfig.KubeVIP; {
	case text == "" || len(text) > longest || strings.ContainsFunc(text, unicode.IsControl):
		return "", errors.New("the file must hold one line of 1 to 80 bytes; write the password in it, as typed")
	case byKubeVIP && strings.ContainsAny(text, ":,"):
		return "", errors.New("kube-vip cannot take a password with a colon or a comma; choose another")
	}
	return text, nil
}

// checkOnLink is about the addresses for which a machine would answer ARP. Only its own links' hosts ask.
func (l loader) checkOnLink(m machine, config nodeconfig.Config) {
	var links []netip.Prefix
	for _, link := range config.Interfaces {
		if link.DHCP {
			return
		}
		links = append(links, link.Addresses...)
	}
	report, where := l.doc.Faultf, "the links of "+m.name
	if len(links) == 0 || m.name == "" {
		// These may be narrower than the link.
		links, report, where = slices.Concat(links, config.Network.NodeCIDRs), l.doc.Warnf, "network.nodeCIDRs"
	}
	offLink := func(addr netip.Addr) bool {
		return addr.IsValid() && !contains(links, addr) && slices.ContainsFunc(links, func(p netip.Prefix) bool { return p.Addr().Is4() == addr.Is4() && !p.IsSingleIP() })
	}
	const cure = "so no host or router would ask for it by ARP; choose one on the nodes' link, or use BGP"
	holder := config.ControlPlane.VIPHolder
	// The top of the file stands for the control planes that are not listed.
	mayHold := m.role == nodeconfig.ControlPlane || len(m.layers) == 1
	if vip := config.ControlPlane.VIP; mayHold && holder.Provider != "" && !holder.BGP && holder.Interface == "" && offLink(vip) {
		report("controlPlane.vip.address", "%s lies outside %s, "+cure, vip, where)
	}
	// A router may be told that a range is on the link, but kube-vip finds the link by its subnet.
	if config.LoadBalancer.Provider != nodeconfig.KubeVIP {
		report = l.doc.Warnf
	}
	for i, pool := range config.LoadBalancer.Addresses {
		if config.LoadBalancer.AnswersARP() && mayHold && offLink(pool.First) {
			report(yamlfile.Index("loadBalancer.addresses", i), "%s lies outside %s, "+cure, pool, where)
		}
	}
}
