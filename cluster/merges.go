package cluster

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/imgctl/imgctl/cluster/internal/provision"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// butane reads the file that field names. It returns none if that fails.
func (l loader) butane(field, ref string) []*provision.Source {
	path := l.locate(ref)
	if source, ok := l.sources[path]; ok {
		return []*provision.Source{source}
	}
	// Messages show the path as it was typed, unless that spelling would lead elsewhere.
	name := path
	if filepath.IsLocal(ref) {
		name = filepath.Join(filepath.Dir(l.Path), ref)
	}
	source, err := provision.Read(name, path)
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
		l.doc.Faultf(field, "%s", unreadable(ref, err))
		return nil
	} else if err != nil {
		l.doc.Include(field, err)
		return nil
	}
	l.sources[path] = source
	l.include(source.Findings)
	return []*provision.Source{source}
}

func (l loader) addProfileButane() {
	if l.Profile == nil {
		return
	}
	var sources []*provision.Source
	for _, path := range l.Profile.Butane {
		sources = append(sources, l.butane("profile", path)...)
	}
	l.top.butane = append(sources, l.top.butane...)
}

func (l loader) include(found provision.Findings) {
	l.doc.Include("", &yamlfile.Error{Faults: found.Faults})
	l.Warnings = append(l.Warnings, found.Warnings...)
}

func (m machine) butane() (sources []*provision.Source) {
	for _, l := range m.layers {
		sources = append(sources, l.butane...)
	}
	return sources
}

func (l loader) checkButane(m machine, config nodeconfig.Config) {
	// A layer that adds none of these has been checked with the one below it.
	own := m.layers[len(m.layers)-1]
	if len(own.butane)+len(own.registries)+len(own.kubelet.Args)+len(own.kubelet.Config) == 0 || len(m.butane()) == 0 || l.catalog() == nil {
		return
	}
	kubelet := config.Components.Kubelet
	failSwapOn, set := kubelet.Switch("fail-swap-on", "failSwapOn")
	found, err := provision.NewImage(*l.catalog(), l.Profile.Files).Check(m.butane(), provision.Node{
		Written:    l.written(config),
		AllowsSwap: set && !failSwapOn,
		ResolvConf: kubelet.Setting("resolv-conf", "resolvConf"),
	})
	l.include(found)
	if err != nil {
		l.doc.Faultf(m.field("butane"), "%v", err)
	}
}

// written lists the paths that imgctl writes only because of a node's settings.
func (l loader) written(config nodeconfig.Config) []string {
	paths := sortedKeys(l.files)
	for _, name := range sortedKeys(config.Registries) {
		if len(config.Registries[name].Mirrors) > 0 {
			paths = append(paths, "/etc/containerd/certs.d/"+name+"/hosts.toml")
		}
	}
	if config.ControlPlane.VIPHolder.Provider != "" {
		paths = append(paths, "/etc/kubernetes/manifests/vip.yaml")
	}
	cgroup := valueOr(config.Components.Kubelet.Setting("kube-reserved-cgroup", "kubeReservedCgroup"), "")
	if slice := strings.TrimSuffix(strings.Trim(cgroup, "/"), ".slice"); slice != "" && slice != "system" {
		paths = append(paths, "/etc/systemd/system/"+slice+".slice")
	}
	return paths
}
