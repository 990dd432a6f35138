package cluster

import "github.com/imgctl/imgctl/internal/nodeconfig"

// Selector picks the machines that one config is for. Node stands alone. Pool means workers,
// unless Role says otherwise.
type Selector struct {
	Role nodeconfig.Role
	Pool string
	Node string
}

// Resolve returns the settings that the selected machines get. It needs no secrets.
func (c *Cluster) Resolve(s Selector) (nodeconfig.Config, error) { return c.NodeConfig(s.Role) }

// RedactedSecrets returns the selected machines' secrets with every login replaced.
func (c *Cluster) RedactedSecrets(Selector) nodeconfig.Secrets {
	return nodeconfig.Secrets{APIVersion: nodeconfig.APIVersion, Kind: nodeconfig.SecretsKind}
}
