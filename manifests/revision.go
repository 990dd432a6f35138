package manifests

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Revision names a node's settings with a short hash: its config, the content of its components'
// files and its Butane, and which logins it has. It leaves out what `imgctl render` cannot know, so that both
// give the same: the machine's facts, the image, and keys and passwords, which could also be
// guessed from a public hash.
func Revision(n Node) string {
	// A cluster's record of its peers outranks a node's own, and changes without the node.
	n.Config.ControlPlane.Peers, n.Config.ControlPlane.Discovery, n.Config.ControlPlane.Names = nil, nodeconfig.Discovery{}, nil
	// Which disk the installer was to pick is nothing that a reset could change.
	n.Config.Install = nodeconfig.Install{}
	hash := sha256.New()
	// YAML sorts the keys inside the components' raw fields too. What came from JSON always encodes.
	config, _ := yaml.Marshal(n.Config)
	rest, _ := json.Marshal(struct {
		Files                 map[string][]byte `json:",omitempty"`
		Extras                map[string]string `json:",omitempty"`
		Registries            []string          `json:",omitempty"`
		HTTPProxy, HTTPSProxy bool
	}{
		n.Secrets.Files, n.Secrets.Extras, slices.Sorted(maps.Keys(n.Secrets.Registries)),
		n.Secrets.HTTPProxy != nodeconfig.Login{}, n.Secrets.HTTPSProxy != nodeconfig.Login{},
	})
	hash.Write(config)
	hash.Write(rest)
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}
