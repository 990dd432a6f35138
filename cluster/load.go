package cluster

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/imgctl/imgctl/cluster/internal/provision"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

// loader fills a Cluster from its file, and records the faults that it meets in doc.
type loader struct {
	*Cluster
	doc *yamlfile.Document
	// catalog reads the lock when a setting first needs it. Without one it returns nil.
	catalog func() *profiles.Catalog
	// sources holds the Butane files by path, since pools and nodes often share one.
	sources map[string]*provision.Source
}

func load(doc *yamlfile.Document, path string, withLock bool) (*Cluster, error) {
	if !doc.Expect(apiVersion, kind) {
		return nil, doc.Err()
	}
	var f file
	doc.Decode(&f)

	c := &Cluster{Name: f.Name, Path: path, files: map[string]carried{}, bgpPasswords: map[string]bgpPassword{}, pools: map[string]*layer{}}
	l := loader{Cluster: c, doc: doc, sources: map[string]*provision.Source{}}
	defaults := l.profile(f.Profile)
	c.lock = sync.OnceValues(func() (*profiles.Lock, error) { return c.Profile.ReadLock() })
	l.catalog = sync.OnceValue(func() *profiles.Catalog {
		if !withLock || c.Profile == nil {
			return nil
		}
		return l.readCatalog()
	})
	l.readCommon(&f, defaults)
	c.top = l.layer("", group{Network: f.Network.nodeNetwork, Components: f.Components.nodeComponents, overridable: f.overridable})
	l.addProfileButane()
	l.readPools(f.Pools)
	l.readNodes(f.Nodes)
	l.checkPeerHosts()
	l.settlePeers(f.ControlPlane)
	l.checkScopes()
	l.checkPodRanges()
	l.checkDisks()
	l.warn()
	if err := doc.Err(); err != nil {
		return nil, err
	}
	seen := map[yamlfile.Fault]bool{}
	c.Warnings = slices.DeleteFunc(append(doc.Warnings(), c.Warnings...), func(warning yamlfile.Fault) bool {
		repeated := seen[warning]
		seen[warning] = true
		return repeated
	})
	return c, nil
}

func (l loader) profile(ref string) profiles.Defaults {
	if ref == "" {
		l.doc.Faultf("profile", "missing; name a shipped profile (see `imgctl profiles`) or a profile's file")
	} else if profile, err := profiles.LoadFrom(filepath.Dir(l.Path), ref); err != nil {
		l.doc.Include("profile", err)
	} else {
		l.Profile = profile
		return profile.Defaults
	}
	// Without its profile the file is refused anyway; these let the rest of it be checked.
	return profiles.Defaults{CNI: profiles.CNI{Provider: nodeconfig.ProviderCilium, KubeProxyReplacement: true}}
}

func (l loader) readCatalog() *profiles.Catalog {
	lock, err := l.lock()
	switch {
	case err != nil:
		l.doc.Faultf("profile", "%v", err)
	case len(lock.Catalog.Programs) == 0:
		l.doc.Faultf("profile", "its lock lists no flags, units or files to check this file against; run `imgctl lock`")
	case !strings.HasPrefix(lock.Version("kubernetes")+".", "v"+l.Profile.Kubernetes+"."):
		l.doc.Faultf("profile", "its lock is not of Kubernetes %s, so flags cannot be checked; run `imgctl lock`", l.Profile.Kubernetes)
	default:
		return &lock.Catalog
	}
	return nil
}

// locate returns the path that ref means in the cluster file.
func (l loader) locate(ref string) string { return yamlfile.Locate(filepath.Dir(l.Path), ref) }

// unreadable says why the file that ref names could not be read.
func unreadable(ref string, err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return yamlfile.Quote(ref) + " does not exist; give a path from the cluster file's folder"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return yamlfile.Quote(ref) + ": " + pathErr.Err.Error() + "; name a file that you can read"
	}
	return err.Error()
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
