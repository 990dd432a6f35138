package provision

import (
	"path"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

const (
	swapStopsKubelet = "the kubelet does not start on a machine with swap; remove the swap, " +
		"or set components.kubelet.config.failSwapOn to false wherever this file applies"
	resolved    = "systemd-resolved.service"
	resolvedOff = "turns off " + resolved + ", whose resolv.conf the kubelet reads, so no pod would start; " +
		"change it with a drop-in, or write another file and name it in components.kubelet.config.resolvConf"
)

func isOff(unit types.Unit) bool { return util.IsTrue(unit.Mask) || util.IsFalse(unit.Enabled) }

func (c checker) swap(config types.Config) {
	if c.node.AllowsSwap {
		return
	}
	off := map[string]bool{}
	for _, unit := range config.Systemd.Units {
		off[unit.Name] = isOff(unit)
		if path.Ext(unit.Name) == ".swap" && !isOff(unit) && util.NotEmpty(unit.Contents) {
			c.failAt(swapSetting(unit, config.Storage.Filesystems), swapStopsKubelet)
		}
	}
	for _, file := range config.Storage.Files {
		unit := unitAt(file.Path)
		if path.Ext(unit) == ".swap" && !off[unit] || file.Path == "/etc/fstab" && (listsSwap(file.Contents) || slices.ContainsFunc(file.Append, listsSwap)) {
			c.failAt(setting{atEntry, file.Path, ""}, swapStopsKubelet)
		}
	}
}

// swapSetting prefers the filesystem that a unit turns on, since with_mount_unit's has no line of its own.
func swapSetting(unit types.Unit, filesystems []types.Filesystem) setting {
	for _, fs := range filesystems {
		if strings.Contains(*unit.Contents+"\n", "What="+fs.Device+"\n") {
			return setting{atFilesystem, fs.Device, ""}
		}
	}
	return setting{atUnit, unit.Name, ""}
}

func listsSwap(fstab types.Resource) bool {
	if !isEmbedded(fstab) {
		return false
	}
	data, _ := unpack(fstab, maxUnpacked) // What can be read is enough.
	for line := range strings.Lines(string(data)) {
		f := append(strings.Fields(line), "")
		if len(f) > 3 && f[0][0] != '#' && f[2] == "swap" && !slices.Contains(strings.Split(f[3], ","), "noauto") {
			return true
		}
	}
	return false
}

// resolver refuses to turn resolved off while the kubelet reads a file that it writes.
func (c checker) resolver(config types.Config) {
	conf := c.node.ResolvConf
	if conf != nil && !within(*conf, "/run/systemd/resolve") && (*conf != "/etc/resolv.conf" || c.overwrites[*conf] || c.image.entries[*conf] == kindFile) {
		return
	}
	for _, unit := range config.Systemd.Units {
		if unit.Name == resolved && isOff(unit) {
			c.failAt(setting{atUnit, unit.Name, "state"}, resolvedOff)
		}
	}
	// A link to /dev/null masks a unit, and so does an empty file.
	for _, link := range config.Storage.Links {
		if unitAt(link.Path) == resolved && link.Target != nil && strings.HasSuffix(*link.Target, "/dev/null") {
			c.failAt(setting{atEntry, link.Path, ""}, resolvedOff)
		}
	}
	for _, file := range config.Storage.Files {
		if unitAt(file.Path) == resolved && len(file.Append) == 0 && isEmpty(file.Contents) {
			c.failAt(setting{atEntry, file.Path, ""}, resolvedOff)
		}
	}
}

func isEmpty(r types.Resource) bool {
	if !isEmbedded(r) {
		return r.Source == nil
	}
	_, err := unpack(r, 0)
	return err == nil
}
