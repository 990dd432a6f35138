package initrd

import (
	"regexp"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

const (
	maxReasons      = 4
	maxReasonLength = 300
)

var (
	faultLine = regexp.MustCompile(`(?m)^(?:ERROR    : |CRITICAL : Ignition failed: |INFO     : .*GET error: )(.*)`)
	// Ignition quotes sources and command lines, which may hold a file's contents, a signed
	// address or a password hash.
	confidential = []struct {
		pattern *regexp.Regexp
		mask    string
	}{
		{regexp.MustCompile(`data:.*`), "data:..."},
		{regexp.MustCompile(`(://)[^/\s]*@`), "$1"},
		{regexp.MustCompile(`(://[^\s?]*)\?[^\s"]*`), "$1"},
		{regexp.MustCompile(`Cmd: ("[^"]*").*?( Stdout:|$)`), "$1$2"},
	}
)

// reasons picks from Ignition's log why it failed.
func reasons(log string) string {
	var found []string
	for _, match := range faultLine.FindAllStringSubmatch(log, -1) {
		reason := match[1]
		for _, rule := range confidential {
			reason = rule.pattern.ReplaceAllString(reason, rule.mask)
		}
		reason = host.Redact(reason)
		found = append(found, reason[:min(len(reason), maxReasonLength)])
	}
	if len(found) == 0 {
		return "it gave no reason; check ignition.platform.id"
	}
	found = slices.Compact(found)
	return strings.Join(found[max(0, len(found)-maxReasons):], "; ")
}
