package control

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/imgctl/imgctl/firstboot/internal/control/ledger"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const (
	rosterPath = "/var/lib/imgctl/nodes.json"
	rosterKind = "NodeList"
)

// roster is the copy on disk of who holds which name, for when Kubernetes is down.
type roster struct {
	root host.Root
	mu   sync.Mutex
}

type rosterFile struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Nodes      []ledger.Holder `json:"nodes"`
}

func (r *roster) save(holders []ledger.Holder) error {
	data, err := json.Marshal(rosterFile{APIVersion: nodeconfig.APIVersion, Kind: rosterKind, Nodes: holders})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if saved, err := r.root.ReadFile(rosterPath); err == nil && bytes.Equal(saved, data) {
		return nil
	}
	if err := r.root.WriteFile(rosterPath, data, 0o600); err != nil {
		return fmt.Errorf("keep a copy of the node list: %w", err)
	}
	return nil
}

// load returns nothing for a file that is missing or damaged: the next save mends it.
func (r *roster) load() []ledger.Holder {
	var file rosterFile
	data, err := r.root.ReadFile(rosterPath)
	if err != nil || json.Unmarshal(data, &file) != nil || file.APIVersion != nodeconfig.APIVersion || file.Kind != rosterKind {
		return nil
	}
	return file.Nodes
}

func holdersOf(claims []ledger.Claim) []ledger.Holder {
	holders := make([]ledger.Holder, len(claims))
	for i, claim := range claims {
		holders[i] = claim.Holder
	}
	return holders
}
