package facts

import (
	"encoding/hex"
	"net"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// maxName is the longest value of the kubernetes.io/hostname label.
const maxName = 63

// NameFromHostname returns the node name for a host name: all of it if fqdn is set, or else its
// first label. It returns false for a placeholder, and for what Kubernetes would refuse.
func NameFromHostname(hostname string, fqdn bool) (string, bool) {
	name := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(hostname)), ".")
	short, _, _ := strings.Cut(name, ".")
	if !fqdn {
		name = short
	}
	if short == "localhost" || len(name) > maxName || len(content.IsDNS1123Subdomain(name)) > 0 {
		return "", false
	}
	return name, true
}

// NameFromMAC returns the name of a node that was offered none.
func NameFromMAC(mac net.HardwareAddr) string { return "node-" + hex.EncodeToString(mac) }

// LeasedHostname returns the host name in one of systemd-networkd's lease files, or "".
func LeasedHostname(lease []byte) string {
	for line := range strings.Lines(string(lease)) {
		if name, ok := strings.CutPrefix(line, "HOSTNAME="); ok {
			return strings.TrimSpace(name)
		}
	}
	return ""
}
