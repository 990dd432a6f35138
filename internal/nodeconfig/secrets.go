package nodeconfig

import (
	"encoding/json"
	"fmt"
)

// SecretsPath holds a Secrets document, with mode 0600. A node that has none lacks the file.
const (
	SecretsPath = "/etc/imgctl/secrets.json"
	SecretsKind = "NodeSecrets"
)

// Secrets holds the parts of a node's settings that must never be printed.
type Secrets struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	HTTPProxy  Login  `json:"httpProxy,omitzero"`
	HTTPSProxy Login  `json:"httpsProxy,omitzero"`
	// Registries is keyed by the host that is dialled: a registry or a mirror.
	Registries map[string]Login `json:"registries,omitempty"`
	// Files holds the contents of the components' and add-ons' files by path. Any of them may hold a key.
	Files map[string][]byte `json:"files,omitempty"`
	// BGPPasswords is keyed by the peer's address.
	BGPPasswords map[string]string `json:"bgpPasswords,omitempty"`
	// Extras holds a digest of each thing that Butane asks for, so that a change of it shows. See Settings.
	Extras map[string]string `json:"extras,omitempty"`
}

// IsEmpty reports whether a node needs no file for them.
func (s Secrets) IsEmpty() bool {
	return s.HTTPProxy.User+s.HTTPSProxy.User == "" && len(s.Registries)+len(s.Files)+len(s.BGPPasswords)+len(s.Extras) == 0
}

// Login is a user name and a password, as typed.
type Login struct {
	User     string `json:"user"`
	Password string `json:"password"`
}

// ParseSecrets reads a node's secrets. Its error says nothing of what the document holds.
func ParseSecrets(data []byte) (Secrets, error) {
	var s Secrets
	if json.Unmarshal(data, &s) != nil || s.APIVersion != APIVersion || s.Kind != SecretsKind {
		return Secrets{}, fmt.Errorf("the node's secrets are not a %s document of version %s. To fix it, %s", SecretsKind, APIVersion, cure)
	}
	return s, nil
}
