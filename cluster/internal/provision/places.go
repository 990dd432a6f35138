package provision

import (
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// The kinds of settings that a fault of the merged config is traced back to.
const (
	atEntry      = "entry"
	atFilesystem = "filesystem"
	atUnit       = "unit"
	atUser       = "user"
	atGroup      = "group"
)

// setting names an item of a config, or one of its keys.
type setting struct{ kind, name, key string }

// place is where one of the user's files has a setting.
type place struct {
	source *Source
	part   part
	field  string
}

// entry is a file, folder or link.
type entry struct {
	types.Node
	kind, field string
	// hardTarget is set for a hard link, whose kind is that of a file.
	hardTarget string
}

func entriesOf(storage types.Storage) (entries []entry) {
	for i, dir := range storage.Directories {
		entries = append(entries, entry{Node: dir.Node, kind: kindDir, field: yamlfile.Index("storage.directories", i)})
	}
	for i, file := range storage.Files {
		entries = append(entries, entry{Node: file.Node, kind: kindFile, field: yamlfile.Index("storage.files", i)})
	}
	for i, link := range storage.Links {
		e := entry{Node: link.Node, kind: kindLink, field: yamlfile.Index("storage.links", i)}
		if util.IsTrue(link.Hard) && link.Target != nil {
			e.kind, e.hardTarget = kindFile, *link.Target
		}
		entries = append(entries, e)
	}
	return entries
}

// placesOf finds the last place of each setting, which is the one that decides it.
func placesOf(sources []*Source) map[setting]place {
	places := map[setting]place{}
	for _, source := range sources {
		for _, p := range source.parts {
			// keys says which of the item's keys this part sets.
			add := func(kind, name, field string, keys map[string]bool) {
				places[setting{kind, name, ""}] = place{source, p, field}
				for key, set := range keys {
					if set {
						places[setting{kind, name, key}] = place{source, p, field}
					}
				}
			}
			for _, e := range entriesOf(p.config.Storage) {
				add(atEntry, e.Path, e.field, map[string]bool{"user": e.User.Name != nil, "group": e.Group.Name != nil})
			}
			for i, fs := range p.config.Storage.Filesystems {
				add(atFilesystem, fs.Device, yamlfile.Index("storage.filesystems", i), nil)
			}
			for i, unit := range p.config.Systemd.Units {
				add(atUnit, unit.Name, yamlfile.Index("systemd.units", i), map[string]bool{"state": unit.Mask != nil || unit.Enabled != nil})
			}
			for i, group := range p.config.Passwd.Groups {
				add(atGroup, group.Name, yamlfile.Index("passwd.groups", i), map[string]bool{"gid": group.Gid != nil})
			}
			for i, user := range p.config.Passwd.Users {
				keys := map[string]bool{"uid": user.UID != nil}
				for _, group := range groupsOf(user) {
					keys["in "+group] = true
				}
				add(atUser, user.Name, yamlfile.Index("passwd.users", i), keys)
			}
		}
	}
	return places
}

func (c checker) faultAt(s setting, format string, args ...any) yamlfile.Fault {
	at, ok := c.places[s]
	if !ok {
		at = c.places[setting{s.kind, s.name, ""}]
	}
	return at.source.fault(at.part, at.field, format, args...)
}

func (c checker) failAt(s setting, format string, args ...any) {
	c.Faults = append(c.Faults, c.faultAt(s, format, args...))
}

// doubtAt refuses, but only warns if something that cannot be checked may put things right.
func (c checker) doubtAt(unsure bool, s setting, format string, args ...any) {
	if unsure {
		c.Warnings = append(c.Warnings, c.faultAt(s, format, args...))
	} else {
		c.failAt(s, format, args...)
	}
}
