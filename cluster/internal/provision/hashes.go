package provision

import (
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// The right hash is left out, since it can give away a short secret.
const wrongHash = "verification.hash is not that of the embedded data, uncompressed; correct the hash, or remove it"

// matches reports whether data has the hash that r asks for, if it asks for one.
func matches(r types.Resource, data []byte) bool {
	hash := r.Verification.Hash
	return hash == nil || strings.EqualFold(*hash, fmt.Sprintf("sha512-%x", sha512.Sum512(data))) ||
		strings.EqualFold(*hash, fmt.Sprintf("sha256-%x", sha256.Sum256(data)))
}

func failsVerification(r types.Resource) bool {
	if !isEmbedded(r) || r.Verification.Hash == nil {
		return false
	}
	data, err := unpack(r, maxUnpacked)
	return len(data) <= maxUnpacked && (err != nil || !matches(r, data))
}

// fileHashes takes merged files, since new contents inherit the hash of those that they replace.
func (c checker) fileHashes(files []types.File) {
	for _, file := range files {
		if failsVerification(file.Contents) || slices.ContainsFunc(file.Append, failsVerification) {
			c.failAt(setting{atEntry, file.Path, ""}, "%q: "+wrongHash+" from each file that lists this path", file.Path)
		}
	}
}

func (c checker) keyHashes(config types.Config) {
	for i, luks := range config.Storage.Luks {
		if failsVerification(luks.KeyFile) {
			c.fail(yamlfile.Index("storage.luks", i), "its key file's "+wrongHash)
		}
	}
	if slices.ContainsFunc(config.Ignition.Security.TLS.CertificateAuthorities, failsVerification) {
		c.fail("ignition.security.tls", "a CA's "+wrongHash)
	}
}
