package profiles

import (
	"maps"
	"slices"
)

// Target holds the pins that differ for another architecture than a lock's own. Among its packages,
// the names of the build host's end in that host's architecture, as in xorriso:amd64.
type Target struct {
	Debian    Debian              `json:"debian"`
	Images    map[string]string   `json:"images,omitempty"`
	Downloads map[string]Download `json:"downloads,omitempty"`
}

// For returns the lock as it is for an architecture, or for its own if it does not pin that.
func (l *Lock) For(arch string) *Lock {
	view := *l
	if target, pinned := l.Arches[arch]; pinned {
		view.Arch, view.Debian, view.Images, view.Downloads = arch, target.Debian, target.Images, target.Downloads
	}
	view.Arches = nil
	return &view
}

// ChosenArches lists the further architectures of a lock of the user's. Those of the shared lock are only on offer.
func (l *Lock) ChosenArches() []string {
	if l.shared {
		return nil
	}
	return slices.Sorted(maps.Keys(l.Arches))
}

// Version returns that of a component, be it compiled or taken from upstream's release.
func (l *Lock) Version(name string) string {
	if release, ok := l.Releases[name]; ok {
		return release.Version
	}
	return l.Components[name].Version
}
