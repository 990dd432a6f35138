package steps

import (
	"context"
	"os"
	"path"
	"regexp"
	"slices"

	"github.com/imgctl/imgctl/firstboot/internal/control"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/manifests"
)

// restoreID becomes part of a folder's name.
var restoreID = regexp.MustCompile(`^[\w-]{1,64}$`)

func founderOf(change state.Change) string { return "restore-" + change.Restore }

func (n *Node) acceptRestore(order nodeapi.ChangeOrder) error {
	if !restoreID.MatchString(order.Restore) {
		return nodeapi.Errorf(nodeapi.CodeInvalid, "the order does not name its restore with letters and digits")
	}
	if order.Kind == nodeapi.ChangeRestore && !order.DryRun && !n.Root.Exists(backupDescription) {
		return refuse("this control plane has not been sent a backup; run `imgctl etcd restore` again")
	}
	return nil
}

// forget makes a control plane one that has never been a member. Its etcd's data and the keys to it
// stay on the disk. A member reboots, as its pods and their network are the other cluster's.
func (n *Node) forget(ctx context.Context, change state.Change) (sequel, error) {
	next := restartDaemon
	if change.Before.Member {
		next = rebootMachine
	}
	if n.Store.Get().Awaits == founderOf(change) {
		return next, nil
	}
	if err := n.stopControlPlane(ctx); err != nil {
		return goOn, err
	}
	if err := n.setClusterAside("/var/lib/etcd/before-" + founderOf(change)); err != nil {
		return goOn, err
	}
	err := n.Root.Remove(slices.Concat(control.SharedKeyPaths, keyPairs(kube.Leaves...), kube.Kubeconfigs, etcdPhase.writes, podsPhase.writes,
		[]string{manifests.VIPPodPath, kubeletDir + "/pki"})...)
	if err != nil {
		return goOn, err
	}
	n.System.Sync()
	return next, n.Store.Update(func(s *state.State) {
		*s = state.State{
			APIVersion: s.APIVersion, Kind: s.Kind, MachineID: s.MachineID, Name: s.Name, Addresses: s.Addresses,
			Files: s.Files, Imported: s.Imported, Previous: s.Previous, Change: s.Change,
			Record: nodeapi.Record{Oldest: max(s.Record.Oldest, change.Oldest)}, Awaits: founderOf(change),
		}
	})
}

func (n *Node) setClusterAside(dir string) error {
	// The data may be on a disk that is not mounted, and still need its keys.
	hasData := n.Root.Exists(etcdData)
	if !hasData && !slices.ContainsFunc(control.SharedKeyPaths, n.Root.Exists) {
		return nil
	}
	n.Progress.Say("moving etcd's data and its keys to " + dir)
	if err := os.MkdirAll(n.Root.Path(dir), 0o700); err != nil {
		return err
	}
	for _, key := range control.SharedKeyPaths {
		if data, err := n.Root.ReadFile(key); err == nil {
			if err := n.Root.WriteFile(path.Join(dir, "keys", key), data, 0o600); err != nil {
				return err
			}
		}
	}
	defer n.System.Sync()
	if !hasData {
		return nil
	}
	return os.Rename(n.Root.Path(etcdData), n.Root.Path(dir+"/member"))
}
