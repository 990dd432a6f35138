// Package cluster reads the cluster file, which holds all that differs from site to site, and
// turns it and the cluster's secrets into Ignition configs.
package cluster

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/imgctl/imgctl/cluster/internal/provision"
	"github.com/imgctl/imgctl/internal/invalid"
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
	// Warnings say what is allowed, but may not do what was meant.
	Warnings []yamlfile.Fault

	// common holds the settings that no pool or node can change.
	common nodeconfig.Config
	// files holds the components' and add-ons' files by their paths on a control plane.
	files map[string]carried
	// bgpPasswords is keyed by the peer's address.
	bgpPasswords map[string]bgpPassword
	top          *layer
	pools        map[string]*layer
	nodes        []machine
	digester     provision.Digester
	// lock reads the profile's lock once.
	lock func() (*profiles.Lock, error)
}

// Load reads a cluster file, its profile and the files that they name, and reports all faults at
// once. It needs no secrets, no image and no network.
func Load(path string) (*Cluster, error) {
	doc, err := read(path)
	if err != nil {
		return nil, err
	}
	return load(doc, path, true)
}

// LoadProfile returns the profile of the cluster file at path or, if the file is a profile, that.
// It leaves out the checks that need the lock, so that a lock can be made or mended.
func LoadProfile(path string) (*profiles.Profile, error) {
	doc, err := read(path)
	if err != nil {
		return nil, err
	}
	if doc.Kind() == profiles.Kind {
		return profiles.Load(asPath(path))
	}
	c, err := load(doc, path, false)
	if err != nil {
		return nil, err
	}
	return c.Profile, nil
}

// Schema returns the JSON Schema of the cluster file, for editors. Load checks much more.
func Schema() []byte {
	data, _ := json.MarshalIndent(yamlfile.SchemaOf[file]("imgctl cluster file"), "", "  ") // It holds only strings.
	return append(data, '\n')
}

func read(path string) (*yamlfile.Document, error) {
	doc, err := yamlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, invalid.Errorf("%s: %w; name a cluster file with -f, or make one with `imgctl init`", path, fs.ErrNotExist)
	}
	return doc, err
}

// asPath spells a path so that it cannot be taken for a shipped profile's name.
func asPath(path string) string {
	if filepath.Base(path) == path {
		return "./" + path
	}
	return path
}
