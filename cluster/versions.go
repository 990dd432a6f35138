package cluster

import (
	"cmp"
	"slices"

	"github.com/imgctl/imgctl/cluster/internal/programs"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// CheckVersions returns nil if Load checked the file against the programs of an image with these versions.
func (c *Cluster) CheckVersions(versions map[string]string) error {
	lock, err := c.lock()
	if err != nil {
		return err
	}
	for _, name := range []string{"kubernetes", "etcd"} {
		if locked := lock.Version(name); locked != versions[name] {
			return invalid.Errorf("the image has %s %s, but the lock of the profile in %s has %s, so the file's flags were checked against another program; "+
				"name the profile that the image was built from, or set the profile's kubernetes, run `imgctl lock` and build the image again",
				name, cmp.Or(versions[name], "of no known version"), c.Path, cmp.Or(locked, "none"))
		}
	}
	return nil
}

// Unaccepted lists, by their fields in the cluster file, the settings of a running node that the
// lock's programs do not take. Without a lock it finds none; CheckVersions reports that.
func (c *Cluster) Unaccepted(config nodeconfig.Config) []string {
	lock, err := c.lock()
	if err != nil {
		return nil
	}
	checker := func(field, name string) programs.Checker {
		return programs.Checker{Field: field, Name: name, Accepts: lock.Catalog.Programs[name]}
	}
	set := config.Components
	return slices.Concat(
		checker("components.apiServer", programs.APIServer).Unaccepted(set.APIServer.Flags, nil),
		checker("components.controllerManager", programs.ControllerManager).Unaccepted(set.ControllerManager.Flags, nil),
		checker("components.scheduler", programs.Scheduler).Unaccepted(set.Scheduler.Flags, nil),
		checker("components.etcd", programs.Etcd).Unaccepted(set.Etcd.Flags, nil),
		checker("components.kubelet", programs.Kubelet).Unaccepted(set.Kubelet.Flags, set.Kubelet.Config),
		checker("kubeProxy", programs.KubeProxy).Unaccepted(nodeconfig.Flags{}, config.KubeProxy.Config),
	)
}
