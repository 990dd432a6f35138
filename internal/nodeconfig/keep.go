package nodeconfig

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// KubeProxyMode is the one field of Fixed that changes, on all nodes together.
const KubeProxyMode = "kubeProxy.mode"

// Unchangeable lists the fields that differ from those in old, and that only a new cluster can have otherwise.
func (c Config) Unchangeable(old Config) (fields []string) {
	before := old.Fixed()
	for field, value := range c.Fixed() {
		if was, named := before[field]; named && was != value && field != KubeProxyMode {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// Over returns the settings as a machine that has old can take them. It lists what stays as it was,
// since only a first boot sets it.
func (s Settings) Over(old Settings) (_ Settings, kept []string) {
	now, was := &s.Config, old.Config
	keep(&kept, "interfaces", &now.Interfaces, was.Interfaces)
	keep(&kept, "network.nodeCIDRs", &now.Network.NodeCIDRs, was.Network.NodeCIDRs)
	keep(&kept, "nodeName", &now.NodeName, was.NodeName)
	keep(&kept, "cloudProvider", &now.CloudProvider, was.CloudProvider)
	keep(&kept, "state.encryption", &now.State.Encryption, was.State.Encryption)
	// The partition grows at the next boot, and never shrinks. Zero means all of the disk.
	if now.State.Size != 0 && (was.State.Size == 0 || now.State.Size < was.State.Size) {
		keep(&kept, "state.size", &now.State.Size, was.State.Size)
	}

	digests := map[string]string{}
	maps.Copy(digests, old.Secrets.Extras)
	maps.Copy(digests, s.Secrets.Extras)
	for _, key := range slices.Sorted(maps.Keys(digests)) {
		digests[key] = s.Secrets.Extras[key]
		if part := s.Secrets.installedPart(key); part != "" && digests[key] != old.Secrets.Extras[key] {
			digests[key] = old.Secrets.Extras[key]
			if name := "Butane's " + part; !slices.Contains(kept, name) {
				kept = append(kept, name)
			}
		}
	}
	maps.DeleteFunc(digests, func(_, digest string) bool { return digest == "" })
	s.Secrets.Extras = digests
	return s, kept
}

// installedPart names the part of Butane that leaves a key of Extras to a first boot, or returns "".
// A path that has become such a part is still wanted, though it has no key of its own any more.
func (s Secrets) installedPart(key string) string {
	if part, installed := strings.CutPrefix(key, InstalledPrefix); installed {
		return part
	}
	for _, part := range []string{"file " + key, "hard link " + key} {
		if s.Extras[key] == "" && s.Extras[InstalledPrefix+part] != "" {
			return part
		}
	}
	return ""
}

// keep compares as JSON, to which an empty list and none are the same.
func keep[T any](kept *[]string, field string, now *T, was T) {
	encode := func(value T) string {
		data, _ := json.Marshal(value) // It came from JSON, or is about to become it.
		return strings.Replace(string(data), "[]", "null", 1)
	}
	if encode(*now) != encode(was) {
		*now, *kept = was, append(*kept, field)
	}
}

// ChangedExtras lists, sorted, the keys of Secrets.Extras that are new, gone or different since old.
func (s Secrets) ChangedExtras(old Secrets) []string {
	keys := slices.Concat(slices.Collect(maps.Keys(s.Extras)), slices.Collect(maps.Keys(old.Extras)))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return s.Extras[key] == old.Extras[key] })
}
