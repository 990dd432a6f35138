package steps

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const machineKeyPath = "/var/lib/imgctl/machine.key"

// identity gives the machine a key of its own, and refuses a config that it cannot serve.
func (n *Node) identity(context.Context) error {
	if n.Store.Get().MachineID == "" {
		if err := n.makeIdentity(); err != nil {
			return fmt.Errorf("make the machine's key: %w", err)
		}
	}
	if member := n.Store.Get().Cluster; member != nil && member.Name != n.Config.Cluster {
		return sequence.Stuck(fmt.Errorf("this disk belongs to cluster %s, but its config is for %s; put the old config back, or %s",
			member.Name, n.Config.Cluster, startOver))
	}
	if n.Config.Role != nodeconfig.ControlPlane {
		return sequence.Stuck(errors.New("this config is for a worker, and joining is not supported by this release; " +
			startOver + " and boot it with the output of `imgctl ignition --role control-plane`"))
	}
	if err := manifests.Supported(n.Config, n.Image); err != nil {
		return sequence.Stuck(err)
	}
	return nil
}

func (n *Node) makeIdentity() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return err
	}
	if err := n.Root.WriteFile(machineKeyPath, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600); err != nil {
		return err
	}
	digest := sha256.Sum256(public)
	return n.Store.Update(func(s *state.State) { s.MachineID = hex.EncodeToString(digest[:16]) })
}
