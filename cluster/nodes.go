package cluster

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

func (l loader) readPools(pools map[string]pool) {
	for _, name := range sortedKeys(pools) {
		field := yamlfile.Child("pools", name)
		if len(validation.IsDNS1123Label(name)) > 0 {
			l.doc.Faultf(field, "a pool's name must be 1 to 63 lower-case letters, digits and inner hyphens, such as storage")
		}
		for i, link := range pools[name].Interfaces {
			if len(link.Addresses) > 0 {
				l.doc.Faultf(yamlfile.Index(field+".interfaces", i)+".addresses", "every machine of the pool would take them; set them under nodes")
			}
		}
		l.pools[name] = l.layer(field+".", pools[name].group)
		l.pools[name].removeAfter = l.removeAfter(field+".removeAfter", pools[name].RemoveAfter)
	}
}

func (l loader) removeAfter(field, text string) time.Duration {
	if text == "" {
		return 0
	}
	after, err := time.ParseDuration(text)
	if err != nil {
		l.doc.Faultf(field, "must be a duration in h, m and s, such as 30m or 48h")
	} else if after < 5*time.Minute {
		l.doc.Faultf(field, "would remove a worker that is only rebooting; give it 5m or more, or leave it out to remove none")
	}
	return after
}

func (l loader) readNodes(nodes []node) {
	for i, n := range nodes {
		field := yamlfile.Index("nodes", i)
		m := machine{name: host(n.Name), role: nodeconfig.Role(n.Role), pool: n.Pool, layers: []*layer{l.top}}
		// The name also becomes the value of the label kubernetes.io/hostname.
		if len(validation.IsDNS1123Subdomain(m.name)) > 0 || len(m.name) > 63 || strings.HasPrefix(m.name+".", "localhost.") {
			l.doc.Rejectf(field+".name", "must be a DNS name of up to 63 characters, other than localhost, such as cp1")
		}
		if m.role != nodeconfig.ControlPlane && m.role != nodeconfig.Worker {
			l.doc.Faultf(field+".role", "must be %s or %s", nodeconfig.ControlPlane, nodeconfig.Worker)
			m.role = nodeconfig.Worker
		}
		if pool, ok := l.pools[n.Pool]; ok {
			m.layers = append(m.layers, pool)
		} else if n.Pool != "" {
			l.doc.Faultf(field+".pool", "%s", noSuch("pool", n.Pool, sortedKeys(l.pools)))
		}
		for j, text := range n.MACs {
			if m.macs = append(m.macs, mac(text)); !nodeconfig.IsMAC(m.macs[j]) {
				l.doc.Rejectf(yamlfile.Index(field+".macs", j), nodeconfig.NotMAC)
			}
		}
		m.layers = append(m.layers, l.layer(field+".", n.group))
		l.nodes = append(l.nodes, m)
	}
	l.checkClashes()
}

// checkClashes refuses a name, MAC or address that two machines have.
func (l loader) checkClashes() {
	type claim struct {
		node  int
		field string
	}
	taken := map[string]claim{}
	for i, m := range l.nodes {
		take := func(key, what string) {
			if first, ok := taken[what]; !ok {
				taken[what] = claim{i, m.field(key)}
			} else if first.node != i {
				l.doc.Faultf(m.field(key), "%s is also that of %s, on line %d; give each machine its own", what, first.field, l.doc.Line(first.field))
			}
		}
		takeMAC := func(key, text string) {
			if nodeconfig.IsMAC(text) {
				take(key, "the MAC address "+text)
			}
		}
		take("name", "the name "+m.name)
		for j, text := range m.macs {
			takeMAC(yamlfile.Index("macs", j), text)
		}
		for j, link := range m.layers[len(m.layers)-1].interfaces {
			key := yamlfile.Index("interfaces", j)
			takeMAC(key+".mac", link.MAC)
			for k, member := range valueOr(link.Bond, nodeconfig.Bond{}).Members {
				takeMAC(yamlfile.Index(key+".bond.members", k), member)
			}
			for k, prefix := range link.Addresses {
				take(yamlfile.Index(key+".addresses", k), "the address "+prefix.Addr().String())
			}
		}
	}
}

// interfaces gives the links their defaults and one spelling. The node config's own checks follow.
func (l loader) interfaces(list string, links []link) []nodeconfig.Interface {
	if links == nil {
		return nil
	}
	out := make([]nodeconfig.Interface, len(links))
	for i, written := range links {
		field := yamlfile.Index(list, i)
		carriesVLAN := slices.ContainsFunc(links, func(other link) bool { return other.VLAN != nil && other.VLAN.Parent == written.Name })
		out[i] = nodeconfig.Interface{
			Name:        written.Name,
			MAC:         mac(written.MAC),
			VLAN:        (*nodeconfig.VLAN)(written.VLAN),
			DHCP:        valueOr(written.DHCP, len(written.Addresses) == 0 && !carriesVLAN),
			MTU:         written.MTU,
			Addresses:   written.Addresses,
			Gateways:    l.addresses(field+".gateway", written.Gateway),
			Nameservers: l.addresses(field+".nameservers", written.Nameservers),
		}
		if bond := written.Bond; bond != nil {
			out[i].Bond = &nodeconfig.Bond{Mode: bond.Mode}
			for _, member := range bond.Members {
				out[i].Bond.Members = append(out[i].Bond.Members, mac(member))
			}
		}
	}
	return out
}

func (l loader) addresses(list string, texts []string) (out []netip.Addr) {
	for i, text := range texts {
		out = append(out, l.address(yamlfile.Index(list, i), text))
		l.checkSiteHost(yamlfile.Index(list, i), text)
	}
	return out
}

// mac gives a MAC address its usual spelling, and leaves any other text as it is.
func mac(text string) string {
	if address, err := net.ParseMAC(text); err == nil {
		return address.String()
	}
	return text
}
