package cluster

import (
	"github.com/imgctl/imgctl/cluster/internal/provision"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Settings returns what Ignition would give the selected machines, without their credential. It
// holds their logins.
func (c *Cluster) Settings(s Selector) (nodeconfig.Settings, error) {
	config, err := c.resolveUsable(s)
	if err != nil {
		return nodeconfig.Settings{}, err
	}
	m, _ := c.find(s) // Resolve has found it.
	secrets, err := c.nodeSecrets(m, c.fromDisk())
	if err != nil {
		return nodeconfig.Settings{}, err
	}
	return nodeconfig.Settings{
		APIVersion: nodeconfig.APIVersion, Kind: nodeconfig.SettingsKind,
		Config: config, Secrets: secrets, Extras: merged(nil, provision.Flatten(m.butane()).Extras),
	}, nil
}

// Selectors lists the roles, the pools in each role, and the nodes that a config can be made for.
func (c *Cluster) Selectors() (selectors []Selector) {
	add := func(s Selector) {
		if _, err := c.resolveUsable(s); err == nil {
			selectors = append(selectors, s)
		}
	}
	for _, pool := range append([]string{""}, sortedKeys(c.pools)...) {
		add(Selector{Role: nodeconfig.ControlPlane, Pool: pool})
		add(Selector{Role: nodeconfig.Worker, Pool: pool})
	}
	for _, m := range c.nodes {
		add(Selector{Node: m.name})
	}
	return selectors
}

func (c *Cluster) resolveUsable(s Selector) (nodeconfig.Config, error) {
	config, err := c.Resolve(s)
	if err != nil {
		return config, err
	}
	return config, canComeUp(config)
}
