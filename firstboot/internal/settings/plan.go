// Package settings puts new settings on a node's disk, and takes them back. Both ways are stored
// before anything changes, so either can be repeated after a power cut.
package settings

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Runner runs a program, and returns its standard output even if it fails.
type Runner = func(ctx context.Context, program string, args ...string) ([]byte, error)

const (
	nextPath     = "/var/lib/imgctl/settings/next.json"
	previousPath = "/var/lib/imgctl/settings/previous.json"
	planKind     = "SettingsPlan"
)

// plan is one way between two sets of settings.
type plan struct {
	APIVersion string             `json:"apiVersion"`
	Kind       string             `json:"kind"`
	Config     nodeconfig.Config  `json:"config"`
	Secrets    nodeconfig.Secrets `json:"secrets"`
	// Paths holds only those that change.
	Paths map[string]nodeconfig.Extra `json:"paths,omitempty"`
	// Units holds the touched units by name.
	Units    map[string]action `json:"units,omitempty"`
	Reload   bool              `json:"reload,omitempty"`
	StartSSH bool              `json:"startSSH,omitempty"`
}

func (p plan) store(root host.Root, path string) error {
	data, err := json.Marshal(p)
	if err == nil {
		err = root.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("store the settings: %w; make room in /var, and apply them again", err)
	}
	return nil
}

// readPlan quotes nothing from the file, which holds secrets.
func readPlan(root host.Root, path string) (p plan, err error) {
	data, err := root.ReadFile(path)
	if err != nil {
		return p, fmt.Errorf("read the stored settings: %w; run `imgctl apply` again", err)
	}
	if json.Unmarshal(data, &p) != nil || p.APIVersion != nodeconfig.APIVersion || p.Kind != planKind {
		return plan{}, fmt.Errorf("%s is not a %s document of version %s; run `imgctl apply` again", path, planKind, nodeconfig.APIVersion)
	}
	return p, nil
}
