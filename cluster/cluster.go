// Package cluster reads the cluster file, which holds all that differs from site to site, and
// turns it and the cluster's secrets into Ignition configs.
package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

// FileName is the name that Init gives the cluster file, and that commands look for by default.
const FileName = "cluster.yaml"

const (
	apiVersion = "imgctl/v1"
	kind       = "Cluster"
)

// Cluster is a checked cluster file with all defaults filled in.
type Cluster struct {
	Name string
	// Path is the cluster file, as it was given to Load.
	Path    string
	Profile *profiles.Profile

	// node holds the settings that all nodes share.
	node nodeconfig.Config
}

// Load reads a cluster file and its profile, and reports all faults of both at once.
// It needs no secrets and no network.
func Load(path string) (*Cluster, error) {
	doc, err := read(path)
	if err != nil {
		return nil, err
	}
	return load(doc, path)
}

// LoadProfile returns the profile of the cluster file at path or, if the file is a profile, that.
func LoadProfile(path string) (*profiles.Profile, error) {
	doc, err := read(path)
	if err != nil {
		return nil, err
	}
	if doc.Kind() == profiles.Kind {
		return profiles.Load(asPath(path))
	}
	c, err := load(doc, path)
	if err != nil {
		return nil, err
	}
	return c.Profile, nil
}

// NodeConfig returns the settings that a machine of the role gets.
func (c *Cluster) NodeConfig(role nodeconfig.Role) (nodeconfig.Config, error) {
	switch role {
	case nodeconfig.ControlPlane:
		return c.node, nil
	case nodeconfig.Worker:
		return nodeconfig.Config{}, invalidf("the role worker is %s; use %s, which also runs pods", yamlfile.Unsupported, nodeconfig.ControlPlane)
	}
	return nodeconfig.Config{}, invalidf("%s is not a role; use %s", yamlfile.Quote(string(role)), nodeconfig.ControlPlane)
}

func read(path string) (*yamlfile.Document, error) {
	doc, err := yamlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, invalidf("%s: %w; name a cluster file with -f, or make one with `imgctl init`", path, fs.ErrNotExist)
	}
	return doc, err
}

func load(doc *yamlfile.Document, path string) (*Cluster, error) {
	if !doc.Expect(apiVersion, kind) {
		return nil, doc.Err()
	}
	var f file
	doc.Decode(&f)

	c := &Cluster{Name: f.Name, Path: path}
	// Without its profile the file is refused anyway; these let the rest of it be checked.
	defaults := profiles.Defaults{CNI: profiles.CNI{Provider: nodeconfig.ProviderCilium, KubeProxyReplacement: true}}
	if f.Profile == "" {
		doc.Faultf("profile", "missing; name a shipped profile (see `imgctl profiles`) or a profile's file")
	} else if profile, err := profiles.LoadFrom(filepath.Dir(path), f.Profile); err != nil {
		doc.Include("profile", err)
	} else {
		c.Profile, defaults = profile, profile.Defaults
	}

	c.node = f.resolve(defaults)
	for _, fault := range c.node.Check() {
		if fault.Field == "cluster" {
			fault.Field = "name"
		}
		doc.Faultf(fault.Field, "%s", fault.Problem)
	}
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// asPath spells a path so that it cannot be taken for a shipped profile's name.
func asPath(path string) string {
	if filepath.Base(path) == path {
		return "./" + path
	}
	return path
}

// inputError is a fault of the user's that belongs to no line of a file.
type inputError struct{ error }

func (inputError) InvalidInput()   {}
func (e inputError) Unwrap() error { return e.error }

func invalidf(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }
