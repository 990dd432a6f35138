package cluster

import (
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

type registry struct {
	mirrors []server
	login   login
}

func (l loader) registries(field string, written map[string]registryEntry) map[string]registry {
	out := map[string]registry{}
	for _, key := range sortedKeys(written) {
		field, name := yamlfile.Child(field, key), strings.ToLower(key)
		if _, repeated := out[name]; repeated {
			l.doc.Faultf(field, "differs from another registry only in case; keep one")
		}
		if !isHostPort(name) {
			l.doc.Faultf(field, "must be a host as an image's name has it, with no scheme, path or wildcard, such as docker.io or registry.example.com:5000")
		}
		r := registry{login: l.loginFile(field, written[key].CredentialsFile)}
		for i, text := range written[key].Mirrors {
			field := yamlfile.Index(field+".mirrors", i)
			switch mirror, parsed, err := parseServer(field, text); {
			case err != nil:
				l.doc.Faultf(field, "%v", err)
			case slices.Contains(r.mirrorURLs(), mirror.url):
				l.doc.Faultf(field, "repeats an earlier mirror; keep one")
			default:
				l.checkMirror(field, parsed)
				r.mirrors = append(r.mirrors, mirror)
			}
		}
		out[name] = r
	}
	return out
}

func (r registry) mirrorURLs() (urls []string) {
	for _, mirror := range r.mirrors {
		urls = append(urls, mirror.url)
	}
	return urls
}

// registries lets a layer's entry replace the whole inherited one of its host.
func (m machine) registries() (all map[string]registry) {
	for _, l := range m.layers {
		all = merged(all, l.registries)
	}
	return all
}

// registryLogins returns the logins by the host that they are sent to. containerd keeps one for each.
func (m machine) registryLogins() map[string][]login {
	logins, registries := map[string][]login{}, m.registries()
	for _, name := range sortedKeys(registries) {
		r := registries[name]
		for _, s := range append([]server{{host: name, login: r.login}}, r.mirrors...) {
			if s.login.isSet() {
				logins[s.host] = append(logins[s.host], s.login)
			}
		}
	}
	return logins
}

func (l loader) checkRegistryLogins(m machine) {
	logins := m.registryLogins()
	for _, name := range sortedKeys(logins) {
		first := logins[name][0]
		for _, other := range logins[name][1:] {
			if other.inline != first.inline || other.file != first.file {
				l.doc.Faultf(other.field, "line %d gives %s another login, and a host can have only one; keep one", l.doc.Line(first.field), name)
			}
		}
	}
}
