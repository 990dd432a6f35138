// Package member is a machine's side of its cluster: its key, its credential, and the control planes
// that it knows.
package member

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/state"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/pki"
)

const (
	keyPath        = "/var/lib/imgctl/machine.key"
	credentialPath = "/var/lib/imgctl/credential.json"
	credentialKind = "NodeCredential"
)

// Options is what a Member is made of.
type Options struct {
	Root   host.Root
	Store  *state.Store
	Config nodeconfig.Config
	// Credential is the one that came with the config.
	Credential pki.Credential
	Resolve    func(context.Context, string) ([]netip.Addr, error)
}

// Member may be used by several goroutines.
type Member struct {
	Key pki.MachineKey
	// Dial returns a client of the control plane at a host.
	Dial func(host string) Peer

	options Options
	// oldestAtBirth is the oldest generation that the config was made to trust.
	oldestAtBirth int

	mu         sync.Mutex
	credential pki.Credential
}

type credentialFile struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	nodeapi.KeyPair
}

// Open reads the machine's key and its newest credential. On a new machine it makes the key.
func Open(options Options) (*Member, error) {
	m := &Member{options: options, credential: options.Credential}
	m.Dial = func(host string) Peer {
		return nodeapi.NewClient(host, m.Credential(), nodeapi.AsMachine(m.Key), nodeapi.OnlyControlPlanes(), nodeapi.NotBefore(m.Oldest()))
	}
	if err := errors.Join(m.loadKey(), m.loadOldest()); err != nil {
		return nil, err
	}
	// Without a usable copy, the next sync brings another.
	var renewed credentialFile
	if data, err := options.Root.ReadFile(credentialPath); err == nil && json.Unmarshal(data, &renewed) == nil {
		if credential, err := m.successor(renewed.KeyPair); err == nil {
			m.credential = credential
		}
	}
	return m, nil
}

func (m *Member) loadKey() (err error) {
	root, store := m.options.Root, m.options.Store
	if id := store.Get().MachineID; id != "" {
		data, err := root.ReadFile(keyPath)
		if err == nil {
			m.Key, err = pki.LoadMachineKey(data)
		}
		if err != nil || m.Key.ID() != id {
			return fmt.Errorf("%s is gone or damaged, and the cluster knows this machine by it; restore it, or write the image to the disk again", keyPath)
		}
		return nil
	}
	if m.Key, err = pki.NewMachineKey(); err == nil {
		err = root.WriteFile(keyPath, m.Key.KeyPEM(), 0o600)
	}
	if err != nil {
		return fmt.Errorf("make the machine's key: %w", err)
	}
	return store.Update(func(s *state.State) { s.MachineID = m.Key.ID() })
}

func (m *Member) loadOldest() error {
	data, err := m.options.Root.ReadFile(nodeconfig.OldestPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if m.oldestAtBirth, err = strconv.Atoi(strings.TrimSpace(string(data))); err != nil {
		return fmt.Errorf("this node's config is bad: %s is not a number; make the config again with `imgctl ignition`", nodeconfig.OldestPath)
	}
	return nil
}

// Credential returns the machine's newest role credential.
func (m *Member) Credential() pki.Credential {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.credential
}

// Oldest returns the oldest generation that is not known to be revoked.
func (m *Member) Oldest() int { return max(1, m.oldestAtBirth, m.options.Store.Get().Record.Oldest) }

// successor accepts only a later generation of the same role, from the same CA.
func (m *Member) successor(pair nodeapi.KeyPair) (pki.Credential, error) {
	next, err := pki.LoadCredential(m.credential.CAPEM(), pair.Certificate, pair.Key)
	if err != nil {
		return next, err
	}
	if now, then := m.credential.Identity(), next.Identity(); then.Cluster != now.Cluster || then.Role != now.Role || then.Generation < now.Generation {
		return next, fmt.Errorf("it is for the %s, and this node is the %s", then, now)
	}
	return next, nil
}

func (m *Member) renew(pair nodeapi.KeyPair) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	next, err := m.successor(pair)
	if err != nil {
		return fmt.Errorf("the cluster sent a credential that cannot be used: %w", err)
	}
	data, err := json.Marshal(credentialFile{APIVersion: nodeconfig.APIVersion, Kind: credentialKind, KeyPair: pair})
	if err == nil {
		err = m.options.Root.WriteFile(credentialPath, data, 0o600)
	}
	if err == nil {
		m.credential = next
	}
	return err
}
