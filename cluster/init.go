package cluster

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/goccy/go-yaml"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

const (
	profileFile = "profile.yaml"
	lockFile    = "profile.lock"
	schemaFile  = "cluster.schema.json"
)

const (
	clusterIntro = "# yaml-language-server: $schema=./" + schemaFile + "\n" +
		"# What differs from site to site. As it stands, this is a working one-node cluster. Check it with `imgctl validate`.\n"
	clusterHints = `
# controlPlane:
#   peers: [192.0.2.21]               # each control plane's address or DNS name; workers need it
#   endpoint: api.example.com:6443    # what kubectl dials; needs peers
# network:
#   nodeCIDRs: [192.0.2.0/24]         # picks the node's address if it has several
#   podCIDRs: [` + defaultPodCIDR + `]         # change these two if your site uses the range
#   serviceCIDRs: [` + defaultServiceCIDR + `]
# time:
#   servers: [192.0.2.1]
# proxy:
#   http: http://proxy.example.com:3128
# install:
#   disk: {minSize: 32GiB}            # for ISO and network boots; also serial, wwn, model, path
# sshKeys: []                         # lines of .pub files; sshd runs only when there is one
`
	profileIntro = "# What is baked into the image. After adding packages, components or images, run `imgctl lock`.\n"
	profileHints = `
# components: [kube-vip]
# packages: [nvme-cli]
# images: [quay.io/example/app:1.2]
# kernel:
#   args: [intel_iommu=on]
#   modules: [vfio_pci]
# files:
#   - {source: motd, path: /etc/motd, mode: "0644"}
`
)

// starter holds the required keys of a cluster file or a profile.
type starter struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Name       string `yaml:"name"`
	Profile    string `yaml:"profile,omitempty"`
	Extends    string `yaml:"extends,omitempty"`
}

// Init starts a cluster in dir: a cluster file and its schema, a profile that extends profileRef,
// that profile's lock, and fresh secrets. It overwrites nothing, and leaves nothing behind if it fails.
func Init(dir, name, profileRef string) error {
	if err := nodeconfig.CheckName(name); err != nil {
		return invalid.Errorf("the cluster's name %s %w", yamlfile.Quote(name), err)
	}
	base, err := profiles.Load(profileRef)
	if err != nil {
		return err
	}
	lock, err := base.ReadLock()
	if err != nil {
		return err
	}
	secrets, err := newSecrets(name)
	if err != nil {
		return err
	}
	return create(dir, func() ([]newFile, error) {
		profileYAML, err := starter{APIVersion: profiles.APIVersion, Kind: profiles.Kind, Name: name, Extends: refFrom(dir, base)}.
			text(profileIntro, profileHints)
		if err != nil {
			return nil, err
		}
		clusterYAML, err := starter{APIVersion: apiVersion, Kind: kind, Name: name, Profile: asPath(profileFile)}.
			text(clusterIntro, clusterHints)
		// The cluster file comes last: where it exists, so does all that it needs.
		return append(secrets,
			newFile{name: lockFile, mode: 0o644, data: lock.For(lock.Arch).Marshal()},
			newFile{name: schemaFile, mode: 0o644, data: Schema()},
			newFile{name: profileFile, mode: 0o644, data: profileYAML},
			newFile{name: FileName, mode: 0o644, data: clusterYAML},
		), err
	})
}

func (s starter) text(intro, hints string) ([]byte, error) {
	keys, err := yaml.Marshal(s)
	if err != nil {
		return nil, fmt.Errorf("encode a %s: %w", s.Kind, err)
	}
	return slices.Concat([]byte(intro), keys, []byte(hints)), nil
}

// refFrom names a profile for a file in dir. A relative path survives a clone to another folder.
func refFrom(dir string, p *profiles.Profile) string {
	if p.Path == "" {
		return p.Name
	}
	relative, err := filepath.Rel(yamlfile.Locate(dir, "."), p.Path)
	if err != nil {
		return p.Path
	}
	return asPath(filepath.ToSlash(relative))
}
