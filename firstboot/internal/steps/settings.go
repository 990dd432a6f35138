package steps

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/settings"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// Settings returns those that the daemon started with.
func (n *Node) Settings() nodeconfig.Settings {
	return nodeconfig.Settings{APIVersion: nodeconfig.APIVersion, Kind: nodeconfig.SettingsKind, Config: n.Config, Secrets: n.Secrets}
}

func (n *Node) acceptSettings(order nodeapi.ChangeOrder) error {
	if order.Settings == nil {
		return nodeapi.Errorf(nodeapi.CodeInvalid, "the order holds no settings")
	}
	if fields := order.Settings.Config.Unchangeable(n.Config); len(fields) > 0 {
		return refuse("%s cannot change after founding; put that back in the cluster file", strings.Join(fields, " and "))
	}
	if err := n.requireOwnControlPlane(order); err != nil {
		return err
	}
	next, err := n.fitSettings(*order.Settings)
	if err != nil || order.DryRun {
		return err
	}
	return settings.Prepare(n.Root, n.Settings(), next)
}

// fitSettings returns what this machine can take of them. It refuses what the daemon could not start with.
func (n *Node) fitSettings(offered nodeconfig.Settings) (nodeconfig.Settings, error) {
	next, _ := offered.Over(n.Settings())
	if next.Config.Cluster != n.Config.Cluster || next.Config.Role != n.Config.Role {
		return next, refuse("the settings are for another cluster or role, which takes `imgctl node reset` and a new Ignition config")
	}
	data, err := json.Marshal(next.Config)
	if err == nil {
		_, err = nodeconfig.Parse(data)
	}
	if err == nil {
		err = manifests.Supported(next.Config, n.Image)
	}
	if err == nil {
		_, err = manifests.HostFiles(next.Config, next.Secrets)
	}
	if err == nil && n.isSetUp() {
		var node manifests.Node
		if node, err = n.describe(); err == nil {
			node.Config, node.Secrets = next.Config, next.Secrets
			_, err = manifests.Files(node)
		}
	}
	if err != nil {
		return next, nodeapi.Errorf(nodeapi.CodeInvalid, "%s cannot take the settings: %v", n.Store.Get().Name, err)
	}
	return next, nil
}

func (n *Node) beginSettings(ctx context.Context, _ state.Change) (sequel, error) {
	return restartDaemon, settings.Install(ctx, n.Root, n.System.Run)
}

func (n *Node) undoSettings(ctx context.Context, _ state.Change) (sequel, error) {
	if err := settings.Undo(ctx, n.Root, n.System.Run); err != nil {
		return goOn, err
	}
	n.Progress.Say("the former settings are back")
	return restartDaemon, n.endChange(nil)
}
