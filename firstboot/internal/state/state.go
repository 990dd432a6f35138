// Package state is what a node remembers across boots.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

// Path holds the State.
const Path = "/var/lib/imgctl/state.json"

const (
	apiVersion = "imgctl/v1"
	kind       = "NodeState"
)

// State is a node's memory. Fields are only ever added, at the top level, where a release keeps
// those that it does not know.
type State struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// MachineID is a digest of the machine's public key.
	MachineID string       `json:"machineID"`
	Name      string       `json:"name"`
	Addresses []netip.Addr `json:"addresses"`
	// MovedFrom holds the former addresses, until nothing in the cluster names them any more.
	MovedFrom []netip.Addr `json:"movedFrom"`
	// Revision is that of the Kubernetes files on disk.
	Revision string `json:"revision"`
	// OtherControlPlanes says that the API server listed some when it was last asked.
	OtherControlPlanes bool `json:"otherControlPlanes"`
	// Cluster is set before anything is done for that cluster, and never changes.
	Cluster *Cluster `json:"cluster"`
	// Record is the last copy of the cluster's.
	Record nodeapi.Record `json:"record"`
	// EtcdMembers holds the peer URLs, by name, with which this node's etcd starts. It is empty only
	// while the founder's has yet to start for the first time.
	EtcdMembers map[string]string `json:"etcdMembers"`
	// Removed says that the cluster has dropped this machine on an order.
	Removed bool `json:"removed"`
	// Done names the work that is on disk. A change of address, or the loss of etcd's data, has some
	// of it done again.
	Done []string `json:"done"`
	// FirstError stays until its step passes.
	FirstError *StepError `json:"firstError"`

	// Files lists those that were last generated from the settings.
	Files []string `json:"files"`
	// Rendered is a digest of the settings and images that kubeadm's files are for. Rewriting is set
	// while they are made anew, and Renewing if the certificates are too.
	Rendered  string `json:"rendered"`
	Rewriting bool   `json:"rewriting"`
	Renewing  bool   `json:"renewing"`
	// Reported is a digest of what a worker has last told the cluster of itself.
	Reported string `json:"reported"`
	// CatchingUp is set while a machine that is about to join installs the cluster's settings.
	CatchingUp bool `json:"catchingUp"`

	// Change is the order that is under way, and LastChange the last that has ended.
	Change     *Change         `json:"change"`
	LastChange *nodeapi.Change `json:"lastChange"`
	// Imported is the root hash of the image whose containers containerd got last, and Previous that
	// of the image that ran before this one.
	Imported string `json:"imported"`
	Previous string `json:"previous"`
	// ControlPlaneFrom is the idle slot's root hash while its API server runs.
	ControlPlaneFrom string `json:"controlPlaneFrom"`
	// HeldEtcd runs in place of the image's etcd until an upgrade concludes.
	HeldEtcd *Etcd `json:"heldEtcd"`
	// Awaits is the Founder of the only cluster that this machine may join, during a restore.
	Awaits string `json:"awaits"`
	// Restored is set from a restore until the cluster's records have been brought up to date.
	Restored bool `json:"restored"`
}

// Cluster is the cluster that a machine is a member of.
type Cluster struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Founder is the MachineID of the machine that founded it, or names the restore that brought it back.
	Founder string `json:"founder"`
}

// StepError is the failure of a step.
type StepError struct {
	Step    string `json:"step"`
	Message string `json:"message"`
}

// IsDone reports whether work has been recorded.
func (s State) IsDone(work string) bool { return slices.Contains(s.Done, work) }

// Store keeps the State. It never shows a change that is not yet on disk.
type Store struct {
	root host.Root

	mu     sync.Mutex
	state  State
	fields map[string]json.RawMessage
}

// Open reads the state. Only a machine without the file counts as new: one that took a damaged
// file for none could found a second cluster.
func Open(root host.Root) (*Store, error) {
	store := &Store{root: root, state: State{APIVersion: apiVersion, Kind: kind}}
	data, err := root.ReadFile(Path)
	if errors.Is(err, fs.ErrNotExist) {
		return store, nil
	}
	if err != nil {
		return nil, err
	}
	var state State
	if json.Unmarshal(data, &state) != nil || json.Unmarshal(data, &store.fields) != nil || state.APIVersion != apiVersion || state.Kind != kind {
		return nil, fmt.Errorf("%s is damaged or is not a %s %s; restore it, or write the image to the disk again to start anew", Path, apiVersion, kind)
	}
	store.state = state
	return store, nil
}

// Get returns the current state.
func (s *Store) Get() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Update changes the state. The change must replace slices and pointers, not write through them.
func (s *Store) Update(change func(*State)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.state
	change(&next)

	known, err := json.Marshal(next)
	if err != nil {
		return err
	}
	fields := maps.Clone(s.fields)
	if err := json.Unmarshal(known, &fields); err != nil {
		return err
	}
	data, err := json.MarshalIndent(fields, "", "  ")
	if err != nil {
		return err
	}
	if err := s.root.WriteFile(Path, append(data, '\n'), 0o600); err != nil {
		return fmt.Errorf("record the node's state: %w", err)
	}
	s.state = next
	return nil
}

// MarkDone records work.
func (s *Store) MarkDone(work string) error {
	return s.Update(func(state *State) { state.Done = append(slices.Clip(state.Done), work) })
}
