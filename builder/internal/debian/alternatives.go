package debian

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/tree"
)

var (
	installCall = regexp.MustCompile(`(?m)^[^#\n]*update-alternatives\b[^\n]*?--install\s+(/\S+)\s+(\S+)\s+(/\S+)\s+(-?\d+)(.*)`)
	slaveOption = regexp.MustCompile(`--slave\s+(/\S+)\s+\S+\s+(/[^\s;]+)`)
)

// alternative is one package's offer to be a common command, such as awk or iptables.
type alternative struct {
	name, program string
	priority      int
	links         map[string]string
}

// parseAlternatives reads the update-alternatives calls that a script spells out. Those that it
// computes cannot be known without running it.
func parseAlternatives(script string) (offers []alternative) {
	script = strings.NewReplacer("\\\n", " ", `"`, "", `'`, "").Replace(script)
	for _, call := range installCall.FindAllStringSubmatch(script, -1) {
		priority, err := strconv.Atoi(call[4])
		if err != nil {
			continue
		}
		offer := alternative{name: call[2], program: call[3], priority: priority, links: map[string]string{call[1]: call[3]}}
		for _, slave := range slaveOption.FindAllStringSubmatch(call[5], -1) {
			offer.links[slave[1]] = slave[2]
		}
		offers = append(offers, offer)
	}
	return offers
}

// linkAlternatives links each common command straight to its best offer.
func linkAlternatives(files *tree.Tree, offers []alternative) error {
	best := map[string]alternative{}
	for _, offer := range offers {
		_, exists := files.Stat(offer.program)
		if current, ok := best[offer.name]; exists && (!ok || offer.priority > current.priority) {
			best[offer.name] = offer
		}
	}
	links := map[string]tree.Node{}
	for _, offer := range best {
		for link, target := range offer.links {
			if _, ok := files.Stat(target); ok && !strings.Contains(link, "$") {
				links[link] = tree.Link(target)
			}
		}
	}
	return files.AddAll(links)
}
