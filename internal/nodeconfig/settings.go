package nodeconfig

import "io/fs"

// SettingsKind is the kind of a Settings document.
const SettingsKind = "NodeSettings"

// Settings is all that the cluster file gives a node, apart from its credential. It holds secrets.
type Settings struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Config     Config  `json:"config"`
	Secrets    Secrets `json:"secrets"`
	// Extras holds what Secrets.Extras names, but for the keys that start with InstalledPrefix. What a
	// node says of its own settings has none.
	Extras map[string]Extra `json:"extras,omitempty"`
}

// A key of Secrets.Extras is an absolute path, or starts with one of these.
const (
	// UnitPrefix precedes the name of a unit that Butane enables or disables.
	UnitPrefix = "unit:"
	// InstalledPrefix precedes the name of a part of Butane that only a first boot carries out, such as storage.disks.
	InstalledPrefix = "installed:"
)

// ExtraKind is what an Extra makes.
type ExtraKind string

// The kinds of Extra. The last two are those of a unit.
const (
	ExtraFile      ExtraKind = "file"
	ExtraDirectory ExtraKind = "directory"
	ExtraLink      ExtraKind = "link"
	ExtraAbsent    ExtraKind = "absent"
	ExtraEnabled   ExtraKind = "enabled"
	ExtraDisabled  ExtraKind = "disabled"
)

// Extra is something that Butane asks for. A unit's text, drop-ins and mask are files and links.
type Extra struct {
	Kind ExtraKind   `json:"kind"`
	Mode fs.FileMode `json:"mode,omitempty"`
	// User and Group are names or decimal IDs. Empty means root.
	User   string `json:"user,omitempty"`
	Group  string `json:"group,omitempty"`
	Data   []byte `json:"data,omitempty"`
	Target string `json:"target,omitempty"`
}

// SettingsKey names the machines that share one Settings.
func (c Config) SettingsKey() string {
	if c.Name != "" {
		return "node/" + c.Name
	}
	return string(c.Role) + "/" + c.Pool
}
