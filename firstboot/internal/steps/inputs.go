package steps

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/control"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/manifests"
)

// What is recorded of the inputs.
const (
	inputsWritten = "inputs"
	keyMade       = "encryption-key"
)

const (
	encryptionKeyPath = control.EncryptionKeyPath

	unitsDir = "/etc/systemd/system/"
	// staleUnits exists while systemd or containerd lags behind unitsDir. A reboot cures both.
	staleUnits = "/run/imgctl/stale-units"
)

// writeInputs writes what kubeadm, the components, Helm and the balancer read.
func (n *Node) writeInputs(ctx context.Context) error {
	return n.once(inputsWritten, func() error {
		if err := n.writeFiles(ctx); err != nil || n.Store.Get().Rendered != "" || n.isSetUp() {
			return err
		}
		rendering := n.rendering()
		return n.Store.Update(func(s *state.State) { s.Rendered = rendering })
	})
}

func (n *Node) writeFiles(ctx context.Context) error {
	node, err := n.describe()
	if err != nil {
		return err
	}
	files, err := manifests.Files(node)
	if err != nil {
		return err
	}
	var paths []string
	for _, file := range files {
		if err := n.writeChanged(file); err != nil {
			return err
		}
		paths = append(paths, file.Path)
	}
	for _, stale := range without(n.Store.Get().Files, paths...) {
		if err := errors.Join(n.noteUnitChange(stale), n.Root.Remove(stale)); err != nil {
			return err
		}
	}
	if err := n.reloadUnits(ctx); err != nil {
		return err
	}
	if err := n.Member.WriteServers(); err != nil {
		return err
	}
	return n.Store.Update(func(s *state.State) { s.Revision, s.Files = manifests.Revision(node), paths })
}

// describe gathers all that the node's files depend on.
func (n *Node) describe() (manifests.Node, error) {
	known := n.Store.Get()
	node := manifests.Node{Config: n.Config, Secrets: n.Secrets, Image: n.podImage(), Name: known.Name, Addresses: known.Addresses, EtcdMembers: known.EtcdMembers}
	node.ProviderID = n.instance().ProviderID
	var baseErr, patchesErr, capacityErr, keyErr error
	node.KubeletBase, baseErr = n.Root.ReadFile(imagemeta.KubeletBasePath)
	node.BasePatches, patchesErr = n.Root.ReadFiles(n.podRoot() + imagemeta.PatchesDir)
	node.Capacity.CPUs, node.Capacity.MemoryBytes, capacityErr = n.System.Capacity()
	if !n.isWorker() {
		node.EncryptionKey, keyErr = n.encryptionKey()
	}
	links, linksErr := n.System.Links()
	link, _ := n.clusterLink(links)
	node.Link = manifests.Link{Name: link.Name, MTU: link.MTU, Bridge: link.Bridge}
	return node, errors.Join(baseErr, patchesErr, capacityErr, keyErr, linksErr)
}

// encryptionKey returns the key of the Secrets in etcd. It is made once: another could not read them.
func (n *Node) encryptionKey() ([]byte, error) {
	key, err := n.Root.ReadFile(encryptionKeyPath)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && !n.Store.Get().IsDone(keyMade):
		key = make([]byte, manifests.EncryptionKeySize)
		_, _ = rand.Read(key) // It never fails.
		if err := n.Root.WriteFile(encryptionKeyPath, key, 0o600); err != nil {
			return nil, err
		}
	case err != nil && !missing:
		return nil, err
	case len(key) != manifests.EncryptionKeySize:
		return nil, sequence.Stuck(fmt.Errorf("%s is gone or damaged, and no other key can read the cluster's Secrets; restore it, or %s", encryptionKeyPath, startOver))
	}
	return key, n.once(keyMade, func() error { return nil })
}

func (n *Node) writeChanged(file manifests.File) error {
	old, _ := n.Root.ReadFile(file.Path)
	if info, err := os.Stat(n.Root.Path(file.Path)); err == nil && info.Mode() == file.Mode && bytes.Equal(old, file.Data) {
		return nil
	}
	if err := n.noteUnitChange(file.Path); err != nil {
		return err
	}
	return n.Root.WriteFile(file.Path, file.Data, file.Mode)
}

func (n *Node) noteUnitChange(path string) error {
	if !strings.HasPrefix(path, unitsDir) {
		return nil
	}
	return n.Root.WriteFile(staleUnits, nil, 0o644)
}

// reloadUnits puts new slices and drop-ins to use. The kubelet is started afterwards in any case.
func (n *Node) reloadUnits(ctx context.Context) error {
	if !n.Root.Exists(staleUnits) {
		return nil
	}
	for _, args := range [][]string{{"daemon-reload"}, {"restart", "containerd.service"}} {
		if _, err := n.System.Run(ctx, "systemctl", args...); err != nil {
			return err
		}
	}
	return n.Root.Remove(staleUnits)
}
