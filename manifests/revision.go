package manifests

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Revision names a node's settings with a short hash.
func Revision(n Node) string {
	data, _ := json.Marshal(n.Config)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
