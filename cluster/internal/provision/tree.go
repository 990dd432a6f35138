package provision

import (
	"path"
	"slices"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// tree checks that the merged config's files, folders and links can all exist together.
func (c checker) tree(config types.Config) {
	entries, made := entriesOf(config.Storage), map[string]entry{}
	for _, e := range entries {
		if other, ok := made[Physical(e.Path)]; ok && other.Path != e.Path {
			c.failAt(setting{atEntry, e.Path, ""}, "%q and %q are one path, through a link of the image; use one spelling", other.Path, e.Path)
		}
		made[Physical(e.Path)] = e
	}
	checkFolders := func(s setting, name string) {
		for dir := path.Dir(Physical(name)); len(dir) > 1; dir = path.Dir(dir) {
			if made[dir].kind == kindFile {
				c.failAt(s, "%q lies under %q, which the config makes a file; rename one, or list that one under directories", name, made[dir].Path)
			}
		}
	}
	for i, e := range entries {
		checkFolders(setting{atEntry, e.Path, ""}, e.Path)
		if e.hardTarget != "" {
			c.hardLink(e, made, entries[i:], config.Storage.Filesystems)
		}
	}
	for _, unit := range config.Systemd.Units {
		for _, dropin := range unit.Dropins {
			if dropin.Contents != nil {
				checkFolders(setting{atUnit, unit.Name, ""}, dropinPath(unit, dropin))
			}
		}
	}
}

// hardLink checks a link's target. Ignition makes hard links last, in their order, so those among
// rest are not there yet.
func (c checker) hardLink(link entry, made map[string]entry, rest []entry, filesystems []types.Filesystem) {
	at, target := setting{atEntry, link.Path, ""}, Physical(path.Join("/", link.hardTarget))
	kindOf := func(name string) string {
		if e, ok := made[name]; ok {
			return e.kind
		}
		return c.image.entries[name]
	}
	for dir := path.Dir(target); dir != "/"; dir = path.Dir(dir) {
		if kindOf(dir) == kindLink {
			return
		}
	}
	mount := mountOf(target, filesystems)
	switch {
	case mount != mountOf(Physical(link.Path), filesystems):
		c.failAt(at, "%q is on another filesystem than %q, so there can be no hard link to it; remove `hard`", link.hardTarget, link.Path)
	case kindOf(target) == kindDir:
		c.failAt(at, "%q is a folder, so there can be no hard link to it; remove `hard`", link.hardTarget)
	case slices.ContainsFunc(rest, func(e entry) bool { return e.hardTarget != "" && Physical(e.Path) == target }):
		c.failAt(at, "%q is a hard link that is not made yet; link to the file itself", link.hardTarget)
	case kindOf(target) == "" && !slices.Contains([]string{nodeconfig.Path, nodeconfig.CAPath, nodeconfig.CertPath, nodeconfig.KeyPath, nodeconfig.SecretsPath}, target):
		// Another disk may bring files, and a home folder gets some with its user.
		unsure := c.fetches || mount != "/etc" && mount != "/var" || within(target, "/var/home") || within(target, "/var/roothome")
		c.doubtAt(unsure, at, "neither the image nor a config has %q, and Ignition stops at a hard link to nothing; add the file, or remove `hard`", link.hardTarget)
	}
}

// mountOf returns the mount point that holds a physical path while Ignition runs.
func mountOf(name string, filesystems []types.Filesystem) (mount string) {
	mounts := []string{"/etc", "/var"}
	for _, fs := range filesystems {
		if util.NotEmpty(fs.Path) {
			mounts = append(mounts, Physical(*fs.Path))
		}
	}
	for _, m := range mounts {
		if within(name, m) && len(m) > len(mount) {
			mount = m
		}
	}
	return mount
}
