package cluster

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// proxyLayer holds one layer's proxy settings. A nil server is inherited, and an empty one is off.
type proxyLayer struct {
	http, https *server
	noProxy     []string
	login       login
}

func (l loader) proxy(field string, settings overridable) proxyLayer {
	written := settings.Proxy
	p := proxyLayer{login: l.loginFile(field, written.CredentialsFile)}
	p.http = l.proxyServer(field+".http", written.HTTP, p.login)
	p.https = l.proxyServer(field+".https", written.HTTPS, p.login)
	for i, text := range written.NoProxy {
		// A pasted NO_PROXY is one entry with commas.
		for entry := range strings.SplitSeq(strings.ToLower(text), ",") {
			if entry = strings.TrimSpace(entry); isNoProxyEntry(entry) {
				// Go takes both spellings of a domain, but curl only this one.
				p.noProxy = append(p.noProxy, strings.Replace(entry, "*.", ".", 1))
			} else if entry != "" {
				l.doc.Faultf(yamlfile.Index(field+".noProxy", i), "%s is not a host, a .domain, an address or a range; write one such as .example.com or 192.0.2.0/24",
					yamlfile.Quote(entry))
			}
		}
	}
	return p
}

func (l loader) proxyServer(field string, text *string, file login) *server {
	if text == nil {
		return nil
	}
	if *text == "" {
		return &server{}
	}
	s, parsed, err := parseServer(field, *text)
	switch {
	case err != nil:
		l.doc.Faultf(field, "%v", err)
		s.url = "invalid" // That there is no proxy would be no news.
	case parsed.Path != "":
		l.doc.Faultf(field, "has a path, as the URL of a PAC file does; name the proxy itself, such as http://proxy.example.com:3128")
	case s.login.isSet() && file.isSet():
		l.doc.Faultf(field, "holds a login, and so does credentialsFile; keep one")
	default:
		l.checkSiteHost(field, parsed.Hostname())
	}
	return &s
}

func isNoProxyEntry(entry string) bool {
	if _, err := netip.ParsePrefix(entry); err == nil || nodeconfig.IsHost(entry) {
		return true
	}
	if domain, ok := strings.CutPrefix(entry, "*."); ok {
		return isHostPort(domain)
	}
	return isHostPort(strings.TrimPrefix(entry, "."))
}

// proxies returns a machine's two proxies. A login goes only to those that its own layer names or
// inherits, never to one that a later layer names.
func (m machine) proxies() (http, https server) {
	httpsNamed := false
	for _, l := range m.layers {
		http, https = valueOr(l.proxy.http, http), valueOr(l.proxy.https, https)
		httpsNamed = httpsNamed || l.proxy.https != nil
		for _, s := range []*server{&http, &https} {
			if l.proxy.login.isSet() && s.url != "" {
				s.login = l.proxy.login
			}
		}
	}
	// Nearly every pull is HTTPS.
	if !httpsNamed {
		return http, http
	}
	return http, https
}

func (l loader) checkProxyLogin(m machine) {
	own := m.layers[len(m.layers)-1].proxy.login
	if http, https := m.proxies(); own.isSet() && http.url == "" && https.url == "" {
		l.doc.Faultf(own.field, "there is no proxy to log in to; set proxy.http, or remove this")
	}
}

// noProxy takes nothing from other nodes or from the peers, so that adding a machine changes no
// other's files.
func (c *Cluster) noProxy(m machine, config nodeconfig.Config) (list []string) {
	seen := map[string]bool{}
	add := func(entries ...string) {
		for _, entry := range entries {
			if !seen[entry] {
				seen[entry], list = true, append(list, entry)
			}
		}
	}
	add("localhost", "127.0.0.1", "::1", ".svc", "."+config.Network.DNSDomain)
	nodes := slices.Clone(c.top.nodeCIDRs)
	for _, name := range sortedKeys(c.pools) {
		nodes = append(nodes, c.pools[name].nodeCIDRs...)
	}
	nodes = append(nodes, config.Network.NodeCIDRs...)
	for _, prefix := range slices.Concat(config.Network.ServiceCIDRs, config.Network.PodCIDRs, nodes) {
		add(prefix.String())
	}
	if endpoint, _, err := net.SplitHostPort(config.ControlPlane.Endpoint); err == nil {
		add(endpoint)
	}
	if name := config.ControlPlane.Discovery.DNS; name != "" {
		add(name)
	}
	// This one peer is the API's address for good.
	if config.ControlPlane.NodeAccess == nodeconfig.AccessDirect {
		add(config.ControlPlane.Peers...)
	}
	if vip := config.ControlPlane.VIP; vip.IsValid() && !contains(nodes, vip) {
		add(vip.String())
	}
	if config.CloudProvider == nodeconfig.CloudExternal {
		add("169.254.169.254", "fd00:ec2::254", "metadata.google.internal")
	}
	for _, l := range m.layers {
		add(l.proxy.noProxy...)
	}
	return list
}
