package provision

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Digester remembers the digests of each list of sources, which many machines share.
type Digester struct{ known sync.Map }

// Digests returns nodeconfig.Secrets.Extras for the sources, or nil if they ask for nothing.
func (d *Digester) Digests(sources []*Source) map[string]string {
	var list []byte
	for _, s := range sources {
		list = fmt.Appendf(list, "%p ", s)
	}
	digests, ok := d.known.Load(string(list))
	if !ok {
		digests, _ = d.known.LoadOrStore(string(list), Flatten(sources).digests())
	}
	return maps.Clone(digests.(map[string]string))
}

func (f Flat) digests() map[string]string {
	if len(f.Extras)+len(f.installed) == 0 {
		return nil
	}
	digests := map[string]string{}
	for key, extra := range f.Extras {
		digests[key] = digest(extra)
	}
	for name, value := range f.installed {
		digests[nodeconfig.InstalledPrefix+name] = digest(value)
	}
	return digests
}

// digest is short, since user data is limited and it only has to show a change.
func digest(value any) string {
	data, _ := json.Marshal(value) // It came from JSON.
	return fmt.Sprintf("%.6x", sha256.Sum256(data))
}
