// Package upstream pins and fetches what is baked as others publish it: programs, charts, manifests
// and container images.
package upstream

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/fetch"
)

// Store gets manifests and images, and keeps them in a cache.
type Store struct {
	Cache   *cache.Cache
	Mirrors Mirrors
	Client  fetch.Client
	// Arch is that of the nodes.
	Arch string
}

// Mirrors says what stands in for upstream's servers. What has a mirror is never asked of upstream.
type Mirrors struct {
	manifests *url.URL
	// registries and downloads are keyed by host. The empty key stands for all others.
	registries, downloads map[string]*url.URL
}

// FindMirrors takes the given mirrors, else IMGCTL_MANIFEST_MIRROR, IMGCTL_REGISTRY_MIRROR and
// IMGCTL_DOWNLOAD_MIRROR. Its errors quote none, since a URL may hold a password.
func FindMirrors(manifests string, registries, downloads []string) (mirrors Mirrors, err error) {
	if manifests = cmp.Or(manifests, os.Getenv("IMGCTL_MANIFEST_MIRROR")); manifests != "" {
		if mirrors.manifests = parseHTTP(manifests); mirrors.manifests == nil {
			return mirrors, errors.New("the manifest mirror is not an http or https URL: give one like https://mirror.example.com/github")
		}
	}
	if mirrors.downloads = byHost(downloads, "IMGCTL_DOWNLOAD_MIRROR"); mirrors.downloads == nil {
		return mirrors, errors.New("a download mirror is neither URL nor HOST=URL: give one like dl.k8s.io=https://mirror.example.com/k8s")
	}
	if mirrors.registries = byHost(registries, "IMGCTL_REGISTRY_MIRROR"); mirrors.registries == nil {
		return mirrors, errors.New("a registry mirror is neither URL nor REGISTRY=URL: give one like quay.io=https://mirror.example.com/quay")
	}
	for _, mirror := range mirrors.registries {
		if mirror.User != nil {
			return mirrors, errors.New("a registry mirror's URL holds a login: leave it out, and log in with `docker login`")
		}
	}
	return mirrors, nil
}

// byHost returns nil if an entry is malformed.
func byHost(entries []string, variable string) map[string]*url.URL {
	if len(entries) == 0 {
		entries = strings.Fields(strings.ReplaceAll(os.Getenv(variable), ",", " "))
	}
	mirrors := map[string]*url.URL{}
	for _, entry := range entries {
		host, address, named := strings.Cut(entry, "=")
		// A password may hold a = too.
		if !named || strings.Contains(host, "://") {
			host, address = "", entry
		}
		if !strings.Contains(address, "://") {
			address = "https://" + address
		}
		if mirrors[host] = parseHTTP(address); mirrors[host] == nil || strings.Contains(host, "/") {
			return nil
		}
	}
	return mirrors
}

func parseHTTP(address string) *url.URL {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil
	}
	return parsed
}

// manifest returns where to download a URL from: its path below the mirror, if there is one.
func (m Mirrors) manifest(address string) (string, error) {
	if m.manifests == nil {
		return m.download(address)
	}
	original, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	return m.manifests.JoinPath(original.Path).String(), nil
}

// download returns where to download a URL from. The mirror of all hosts has a folder for each.
func (m Mirrors) download(address string) (string, error) {
	original, err := url.Parse(address)
	var at *url.URL
	switch {
	case err != nil:
		return "", err
	case m.downloads[original.Host] != nil:
		at = m.downloads[original.Host].JoinPath(original.EscapedPath())
	case m.downloads[""] != nil:
		at = m.downloads[""].JoinPath(original.Host, original.EscapedPath())
	default:
		return address, nil
	}
	at.RawQuery = original.RawQuery
	return at.String(), nil
}

// repository returns where a registry's repository is read from.
func (m Mirrors) repository(registry, repository string) url.URL {
	mirror := cmp.Or(m.registries[registry], m.registries[""], &url.URL{Scheme: "https", Host: registry})
	return url.URL{Scheme: mirror.Scheme, Host: mirror.Host, Path: path.Join("/", mirror.Path, repository)}
}
