package cluster

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/cluster/internal/programs"
	"github.com/imgctl/imgctl/cluster/internal/provision"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// checkPrograms checks the programs' settings that depend on all of a machine's layers.
func (l loader) checkPrograms(m machine, config nodeconfig.Config) {
	lacks := func(file string) bool { return l.lacks(m, file) }
	if k := config.Components.Kubelet; len(k.Args)+len(k.Config) > 0 && l.catalog() != nil {
		found := programs.NodeKubelet{Kubelet: k, Accepts: l.catalog().Programs[programs.Kubelet], Lacks: lacks}.Check()
		for _, fault := range found.Faults {
			l.doc.Faultf(l.blame(m, fault.Field), "%s", fault.Problem)
		}
		for _, warning := range found.Warnings {
			l.doc.Warnf(l.blame(m, warning.Field), "%s", warning.Problem)
		}
	}
	// The top of the file stands for the control planes that are not listed.
	if m.role != nodeconfig.ControlPlane && len(m.layers) > 1 {
		return
	}
	// The scheduler's pod has only the files that are carried for it, which its flags were checked against.
	all := l.common.Components
	pods := map[string]nodeconfig.Component{"apiServer": all.APIServer, "controllerManager": all.ControllerManager, "etcd": all.Etcd}
	for _, name := range sortedKeys(pods) {
		for _, flag := range sortedKeys(pods[name].Args) {
			if slices.ContainsFunc(programs.FilesOf(flag, pods[name].Args[flag]), lacks) {
				l.doc.Faultf("components."+name+".args."+flag, "%s, or with components.%s.files", programs.NotProvided, name)
			}
		}
	}
}

// lacks is true only if a machine is known not to have the file or folder.
func (l loader) lacks(m machine, file string) bool {
	file = path.Clean(file)
	switch {
	case !path.IsAbs(file):
		return true
	case programs.KubeadmWrites(file):
		return false
	case !strings.HasPrefix(file, "/etc/kubernetes/pki/") && provision.CheckPath(file, true, nil) != nil:
		// The catalog lists nothing of /usr or /run, nor what imgctl writes.
		return false
	}
	sources := m.butane()
	if m.name == "" {
		// Each node may bring its own, and is checked by itself.
		for _, source := range sortedKeys(l.sources) {
			sources = append(sources, l.sources[source])
		}
	}
	entries := l.imageEntries()
	// Only control planes get the components' files, and a machine without a name may be one.
	if m.role == nodeconfig.ControlPlane || m.name == "" {
		for name := range l.files {
			entries[name] = "file"
		}
	}
	for _, source := range sources {
		if !addEntries(entries, source) {
			return false
		}
	}
	file = inVar(file)
	for name, kind := range entries {
		if name = inVar(name); strings.HasPrefix(name+"/", file+"/") || kind == "link" && strings.HasPrefix(file, name+"/") {
			return false
		}
	}
	return true
}

// inVar gives a path one spelling, whether or not it goes through one of the root's links into /var.
func inVar(name string) string { return strings.TrimPrefix(provision.Physical(name), "/var") }

// addEntries adds what a Butane file writes, and returns false if that is not known before boot.
func addEntries(entries map[string]string, source *provision.Source) bool {
	var config types.Config
	data, err := provision.Merge([]*provision.Source{source}, types.Config{})
	if err != nil || json.Unmarshal(data, &config) != nil || len(config.Ignition.Config.Merge) > 0 {
		return false
	}
	for _, file := range config.Storage.Files {
		entries[file.Path] = "file"
	}
	for _, dir := range config.Storage.Directories {
		entries[dir.Path] = "dir"
	}
	for _, link := range config.Storage.Links {
		entries[link.Path] = "link"
	}
	return true
}

// imageEntries maps the image's /etc, and the profile's files, to file, dir or link.
func (l loader) imageEntries() map[string]string {
	entries := map[string]string{}
	if l.catalog() == nil {
		return entries
	}
	for _, file := range l.Profile.Files {
		for dir := path.Dir(file.Path); len(dir) > 1; dir = path.Dir(dir) {
			entries[dir] = "dir"
		}
		entries[file.Path] = "file"
	}
	return merged(entries, l.catalog().Etc)
}

// checkSparesImage refuses a component's file that would take the place of something of the image's.
func (l loader) checkSparesImage(field, file string) {
	entries := l.imageEntries()
	for name := file; len(name) > 1; name = path.Dir(name) {
		if kind := entries[name]; kind != "" && (name == file || kind != "dir") {
			l.doc.Faultf(field, "would replace the image's own %s; choose a new path, such as one in /etc/kubernetes", name)
			return
		}
	}
}
