package steps

import (
	"context"
	"errors"
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/addons"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/manifests"
)

const addonLimit = 10 * time.Minute

func (n *Node) installer() addons.Installer {
	return addons.Installer{
		API: n.api(), Root: n.Root, Node: n.Store.Get().Name, Kubeconfig: adminConfig, Run: n.System.Run, Detail: n.Progress.Detail,
		Digest: func(addon manifests.Addon) string { return n.clusterDigest(addon) }, Image: n.rootHash(),
		Await: func(ctx context.Context, waitingFor func() string) error {
			return n.Progress.AwaitPeers(ctx, addonLimit, func() (string, error) {
				if err := n.tend(ctx); err != nil {
					return "", err
				}
				return waitingFor(), nil
			})
		},
	}
}

// clusterDigest is the same on every control plane.
func (n *Node) clusterDigest(values ...any) string {
	key, _ := n.Root.ReadFile(encryptionKeyPath) // Without it, describe has failed already.
	return keyedDigest(key, values...)
}

func ignoreMissing(err error) error {
	if errors.Is(err, kube.ErrNotFound) {
		return nil
	}
	return err
}

// network has the founder install the pod network. No other control plane joins before that is done.
func (n *Node) network(ctx context.Context) error {
	return n.once(manifests.Network(n.Config).Name, func() error {
		node, err := n.describe()
		if err != nil {
			return err
		}
		addon, err := manifests.NetworkAddon(node)
		if err == nil && n.isFounder() {
			// A failure may have taken the API's client away.
			if err = n.installer().Install(ctx, addon); err == nil {
				err = n.installer().WhenChanged(ctx, addons.KubeProxy, n.kubeProxyDigest(), func() error { return nil })
			}
		}
		if err != nil || !n.Config.CNI.Unmanaged {
			return err
		}
		return n.installer().HandOver(ctx, addon.Name)
	})
}

// addons installs those that the cluster has not had, on whichever control plane gets to it first.
func (n *Node) addons(ctx context.Context) error {
	return n.once("addons", func() error {
		node, err := n.describe()
		if err != nil {
			return err
		}
		all, err := manifests.Addons(node)
		if err != nil {
			return err
		}
		return n.installer().InstallInTurn(ctx, all)
	})
}
