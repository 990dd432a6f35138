package cluster

import (
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

// Ignition returns the config that makes a machine a node of the role. It holds that role's key.
// The same cluster file and secrets always give the same bytes.
func (c *Cluster) Ignition(secrets *Secrets, role nodeconfig.Role) ([]byte, error) {
	node, err := c.NodeConfig(role)
	if err != nil {
		return nil, err
	}
	if owner := secrets.index.Cluster; owner != c.Name {
		return nil, invalidf("%s names the cluster %s, but %s is that of %s; change the name back, or run `imgctl init` in another folder for a new cluster",
			c.Path, c.Name, secrets.dir, owner)
	}
	credential, err := secrets.credential(pki.Role(role))
	if err != nil {
		return nil, err
	}
	nodeJSON, err := json.MarshalIndent(node, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encode the node config: %w", err)
	}
	config, err := json.Marshal(types.Config{
		Ignition: types.Ignition{Version: types.MaxVersion.String()},
		Storage: types.Storage{Files: []types.File{
			ignitionFile(nodeconfig.Path, 0o644, append(nodeJSON, '\n')),
			ignitionFile(nodeconfig.CAPath, 0o644, credential.CAPEM()),
			ignitionFile(nodeconfig.CertPath, 0o644, credential.CertPEM()),
			ignitionFile(nodeconfig.KeyPath, 0o600, credential.KeyPEM()),
		}},
	})
	if err != nil {
		return nil, fmt.Errorf("encode the Ignition config: %w", err)
	}
	return append(config, '\n'), nil
}

// ignitionFile overwrites, so that Ignition can run again after a power cut.
func ignitionFile(path string, mode int, data []byte) types.File {
	return types.File{
		Node: types.Node{Path: path, Overwrite: new(true)},
		FileEmbedded1: types.FileEmbedded1{
			Mode:     &mode,
			Contents: types.Resource{Source: new("data:;base64," + base64.StdEncoding.EncodeToString(data))},
		},
	}
}
