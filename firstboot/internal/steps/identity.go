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
	"time"

	"github.com/imgctl/imgctl/firstboot/internal/facts"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const (
	machineKeyPath = "/var/lib/imgctl/machine.key"
	portLimit      = time.Minute
)

// identity gives the machine a key of its own, and refuses a config that it cannot serve.
func (n *Node) identity(ctx context.Context) error {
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
	// With no election, each of them would found a cluster of its own.
	if peers := n.Config.ControlPlane.Peers; len(peers) > 1 {
		return sequence.Stuck(fmt.Errorf("controlPlane.peers names %d control planes, and more than one is not supported by this release; list one, then %s",
			len(peers), startOver))
	}
	if err := manifests.Supported(n.Config, n.Image); err != nil {
		return sequence.Stuck(err)
	}
	return n.matchPorts(ctx)
}

// matchPorts waits for the links that the config names, since drivers load late. A member goes on
// without them, as does a bond with another link: a dead card must not keep a cluster down.
func (n *Node) matchPorts(ctx context.Context) error {
	start, member := time.Now(), n.Store.Get().Cluster != nil
	return n.Progress.Await(ctx, portLimit, func() (string, error) {
		ports, err := n.System.Ports()
		if err != nil {
			return "", err
		}
		mismatches := facts.MatchPorts(ports, n.Config)
		for _, m := range mismatches {
			if time.Since(start) < linkGrace || !member && !m.Degraded {
				return m.Wanted, nil
			}
		}
		for _, m := range mismatches {
			n.Progress.Note("going on without " + m.Wanted)
		}
		return "", nil
	})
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
