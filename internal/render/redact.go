package render

import (
	"bytes"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/internal/kubeobjects"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

const redacted = "REDACTED"

// standInKey takes the place of the encryption key, which only the founding node ever makes.
var standInKey = make([]byte, manifests.EncryptionKeySize)

func redactKey(config []byte) []byte {
	return bytes.ReplaceAll(config, []byte(base64.StdEncoding.EncodeToString(standInKey)), []byte(redacted))
}

var (
	publicPEM = regexp.MustCompile(`\A(\s*(#.*\n|-----BEGIN (CERTIFICATE|PUBLIC KEY|X509 CRL)-----[A-Za-z0-9+/=\s]+-----END [A-Z0-9 ]+-----))+\s*\z`)
	// publicKind matches the config files that have no field for a secret.
	publicKind = regexp.MustCompile(`(?m)(^|[{,])\s*"?kind"?\s*:\s*["']?(Policy|(Admission|Authentication|Authorization|EgressSelector|KubeScheduler|PodSecurity|Tracing)?Configuration)\b`)
	// secretSign matches a secret that is there anyway: in a comment, a URL or a nested document.
	secretSign = regexp.MustCompile(`(?i)PRIVATE KEY|(token|passw(or)?d|secret|key-?data|api-?key)["']?\s*[:=]|://[^/\s]*@`)
)

func isPublic(path string, data []byte) bool {
	if !strings.HasPrefix(path, nodeconfig.CarriedAddonsDir) {
		return publicPEM.Match(data) || publicKind.Match(data)
	}
	objects, err := kubeobjects.Parse(data)
	return err == nil && !slices.ContainsFunc(objects, func(o kubeobjects.Object) bool { return o.Kind == "Secret" })
}

// redactFiles hides each carried file that is not known to be public. A bare token or a binary
// key cannot be told by its looks.
func redactFiles(secrets nodeconfig.Secrets) nodeconfig.Secrets {
	secrets.Files = maps.Clone(secrets.Files)
	for path, data := range secrets.Files {
		if !isPublic(path, data) || secretSign.Match(data) {
			secrets.Files[path] = []byte(redacted + "\n")
		}
	}
	return secrets
}
