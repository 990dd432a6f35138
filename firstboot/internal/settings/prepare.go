package settings

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

var absent = nodeconfig.Extra{Kind: nodeconfig.ExtraAbsent}

// Prepare stores the plans of Install and Undo, and changes nothing that is in use. Undo returns to
// what is on the disk now, so a change that was begun must be finished or undone first.
func Prepare(root host.Root, from, to nodeconfig.Settings) error {
	next, previous := newPlan(from, to), newPlan(to, from)
	changed := slices.DeleteFunc(to.Secrets.ChangedExtras(from.Secrets), func(key string) bool {
		return strings.HasPrefix(key, nodeconfig.InstalledPrefix)
	})
	for _, key := range changed {
		if err := checkExtra(key, to); err != nil {
			return err
		}
		if !path.IsAbs(key) {
			continue
		}
		var err error
		if previous.Paths[key], err = capture(root, key); err != nil {
			return fmt.Errorf("keep a copy of %s: %w; remove it from the node, or from the Butane file", key, err)
		}
		if next.Paths[key] = to.Extras[key]; to.Secrets.Extras[key] == "" {
			next.Paths[key] = imagesOwn(root, key)
		}
	}
	if err := planLeftovers(root, next, previous); err != nil {
		return err
	}
	planUnits(root, changed, to, next, previous)
	if units, _ := manifests.Restarts(from, to); slices.Contains(units, manifests.Containerd) {
		next.Units[manifests.Containerd], previous.Units[manifests.Containerd] = restart, restart
	}
	// The drop-ins of units that are never restarted here count too, and so do slices and targets.
	next.Reload = len(next.Units) > 0 || slices.ContainsFunc(changed, func(key string) bool { return strings.Contains(key, "/systemd/system/") })
	previous.Reload = next.Reload

	// An older way forward must never lie beside this way back.
	if err := root.Remove(nextPath); err != nil {
		return err
	}
	if err := previous.store(root, previousPath); err != nil {
		return err
	}
	return next.store(root, nextPath)
}

func newPlan(from, to nodeconfig.Settings) plan {
	return plan{
		APIVersion: nodeconfig.APIVersion, Kind: planKind, Config: to.Config, Secrets: to.Secrets,
		Paths: map[string]nodeconfig.Extra{}, Units: map[string]action{},
		StartSSH: len(to.Config.SSHKeys) > 0 && !slices.Equal(from.Config.SSHKeys, to.Config.SSHKeys),
	}
}

func checkExtra(key string, to nodeconfig.Settings) error {
	const cure = "run `imgctl apply` with the release of imgctl that built the node's image"
	kinds := []nodeconfig.ExtraKind{nodeconfig.ExtraFile, nodeconfig.ExtraDirectory, nodeconfig.ExtraLink, nodeconfig.ExtraAbsent}
	sound := path.IsAbs(key) && path.Clean(key) == key && key != "/"
	if unit, ok := strings.CutPrefix(key, nodeconfig.UnitPrefix); ok {
		kinds, sound = []nodeconfig.ExtraKind{nodeconfig.ExtraEnabled, nodeconfig.ExtraDisabled}, unit != "" && !strings.Contains(unit, "/")
	}
	switch extra, sent := to.Extras[key]; {
	case !sound:
		return fmt.Errorf("the settings name %q, which is neither a clean path nor a unit; %s", key, cure)
	case to.Secrets.Extras[key] == "":
	case !sent:
		return fmt.Errorf("the settings change %q, but do not hold it; %s", key, cure)
	case !slices.Contains(kinds, extra.Kind):
		return fmt.Errorf("the settings give %q the kind %q, which this node cannot make there; %s", key, extra.Kind, cure)
	}
	return nil
}

// planLeftovers covers the files that firstbootd's steps write for a setting, but do not remove with it.
func planLeftovers(root host.Root, next, previous plan) (err error) {
	hasVIP := func(p plan) bool { return p.Config.ControlPlane.VIPHolder.Provider != "" }
	timeFile, hadServers := manifests.TimeSync(previous.Config)
	_, hasServers := manifests.TimeSync(next.Config)
	for file, set := range map[string]struct{ before, after bool }{
		manifests.VIPPodPath: {hasVIP(previous), hasVIP(next)},
		timeFile.Path:        {hadServers, hasServers},
	} {
		if _, inButane := next.Paths[file]; inButane || set.before == set.after {
			continue
		}
		if set.before {
			next.Paths[file] = absent
		}
		if previous.Paths[file], err = capture(root, file); err != nil {
			return fmt.Errorf("keep a copy of %s: %w; remove it from the node", file, err)
		}
	}
	return nil
}
