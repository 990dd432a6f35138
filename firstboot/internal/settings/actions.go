package settings

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/manifests"
)

// action is what becomes of a touched unit.
type action string

const (
	// disable and stop come before the files change, while systemd still knows how the unit ends.
	disable action = "disable"
	stop    action = "stop"
	// enable also restarts.
	enable     action = "enable"
	restart    action = "restart"
	tryRestart action = "try-restart"
)

const (
	localUnits = "/etc/systemd/system/"
	imageUnits = "/usr/lib/systemd/system/"
)

// spared are the caller's to restart: one of them runs this code.
var spared = []string{"firstbootd.service", "kubelet.service", "imgctl-host.service"}

func planUnits(root host.Root, changed []string, to nodeconfig.Settings, next, previous plan) {
	for _, key := range changed {
		unit := manifests.UnitOf(key)
		if unit == "" || slices.Contains(spared, unit) {
			continue
		}
		state, file := to.Extras[nodeconfig.UnitPrefix+unit].Kind, localUnits+unit
		ofImage := isWanted(root, imageUnits, unit)
		losesFile := next.Paths[file].Kind == nodeconfig.ExtraAbsent && !root.Exists(imageUnits+unit)
		// What the image enables runs whether or not Butane names it.
		losesState := state == "" && slices.Contains(changed, nodeconfig.UnitPrefix+unit) && !ofImage
		forward := tryRestart
		switch {
		case losesFile || losesState || state == nodeconfig.ExtraDisabled && slices.Contains(changed, nodeconfig.UnitPrefix+unit):
			forward = disable
		case to.Extras[file].Target == os.DevNull:
			forward = stop
		case state == nodeconfig.ExtraEnabled:
			forward = enable
		}
		// try-restart would leave a unit down that the change has stopped or broken.
		back := tryRestart
		switch target, _ := os.Readlink(root.Path(file)); {
		case target == os.DevNull && forward != enable:
			back = stop
		case target != os.DevNull && isWanted(root, localUnits, unit):
			back = enable
		case target != os.DevNull && ofImage:
			back = restart
		case forward == enable:
			back = disable
		}
		next.Units[unit], previous.Units[unit] = forward, back
	}
}

// isWanted reports whether a link in one of dir's folders enables the unit.
func isWanted(root host.Root, dir, unit string) bool {
	entries, _ := os.ReadDir(root.Path(dir)) // A missing folder enables nothing.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if !slices.Contains([]string{".wants", ".requires", ".upholds"}, path.Ext(entry.Name())) {
			return false
		}
		_, err := os.Lstat(root.Path(dir + entry.Name() + "/" + unit))
		return err == nil
	})
}

// hasText reports whether the unit or its template has a file that is no mask.
func hasText(root host.Root, unit string) bool {
	names := []string{unit}
	if prefix, _, ok := strings.Cut(unit, "@"); ok {
		names = append(names, prefix+"@"+path.Ext(unit))
	}
	for _, name := range names {
		for _, dir := range []string{localUnits, "/usr/local/lib/systemd/system/", imageUnits} {
			if info, err := os.Stat(root.Path(dir + name)); err == nil {
				return info.Mode().IsRegular()
			}
		}
	}
	return false
}

func isTemplate(unit string) bool { return strings.HasSuffix(unit, "@"+path.Ext(unit)) }
