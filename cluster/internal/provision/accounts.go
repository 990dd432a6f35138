package provision

import (
	"maps"
	"slices"
	"strconv"

	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// ids maps the names of users, or of groups, to their IDs.
type ids map[string]int

// unknownID stands for one that only the machine can tell.
const unknownID = -1

func (a ids) has(name string) bool { _, ok := a[name]; return ok }

// holder returns the account, other than name, that has id.
func (a ids) holder(id *int, name string) (string, bool) {
	for _, other := range slices.Sorted(maps.Keys(a)) {
		if id != nil && a[other] == *id && other != name {
			return other, true
		}
	}
	return "", false
}

// add chooses an ID as useradd and groupadd do: the one after the highest ordinary one.
func (a ids) add(name string, id *int, system *bool) {
	next := 1000
	for _, taken := range a {
		if taken < 60000 {
			next = max(next, taken+1)
		}
	}
	switch {
	case id != nil:
		next = *id
	case util.IsTrue(system):
		next = unknownID
	}
	a[name] = next
}

// insteadOf has cures for the groups that configs for other systems name.
var insteadOf = map[string]string{
	"wheel":  "this image has sudo instead",
	"admin":  "this image has sudo instead",
	"docker": "this image has no Docker; use sudo, to run crictl or ctr",
}

func groupsOf(user types.PasswdUser) (groups []string) {
	if util.NotEmpty(user.PrimaryGroup) {
		groups = append(groups, *user.PrimaryGroup)
	}
	for _, group := range user.Groups {
		groups = append(groups, string(group))
	}
	return groups
}

// accounts follows Ignition's order: the groups, then each user, then the files.
func (c checker) accounts(config types.Config) {
	// A lock from before it listed accounts has none.
	if len(c.image.users) == 0 {
		return
	}
	users, groups := maps.Clone(c.image.users), ids{}
	maps.Copy(groups, c.image.groups)
	unsure := c.fetches || c.image.bakesAccounts
	for _, group := range config.Passwd.Groups {
		c.group(group, groups, unsure)
	}
	for _, user := range config.Passwd.Users {
		c.user(user, users, groups, unsure)
	}
	entries := entriesOf(config.Storage)
	unsure = unsure || slices.ContainsFunc(entries, func(e entry) bool { return isAccountFile(e.Path) })
	for _, e := range entries {
		check := func(kind string, name *string, id *int, known ids) {
			if e.hardTarget == "" && id == nil && util.NotEmpty(name) && !known.has(*name) {
				c.doubtAt(unsure, setting{atEntry, e.Path, kind}, "neither the image nor a config has the %s %q of %q; add it under passwd.%[1]ss, or give an id", kind, *name, e.Path)
			}
		}
		check("user", e.User.Name, e.User.ID, users)
		check("group", e.Group.Name, e.Group.ID, groups)
	}
}

func isAccountFile(name string) bool { return name == "/etc/passwd" || name == "/etc/group" }

func (c checker) group(group types.PasswdGroup, groups ids, unsure bool) {
	if util.IsFalse(group.ShouldExist) {
		delete(groups, group.Name)
		return
	}
	if groups.has(group.Name) {
		c.doubtAt(unsure, setting{atGroup, group.Name, ""}, "the image has the group %q, and Ignition stops if it cannot add one; remove this entry", group.Name)
		return
	}
	if other, taken := groups.holder(group.Gid, group.Name); taken {
		c.doubtAt(unsure, setting{atGroup, group.Name, "gid"}, "the gid %d is that of the group %q; choose another, or leave it out", *group.Gid, other)
	}
	groups.add(group.Name, group.Gid, group.System)
}

func (c checker) user(user types.PasswdUser, users, groups ids, unsure bool) {
	if util.IsFalse(user.ShouldExist) {
		delete(users, user.Name)
		return
	}
	for _, name := range groupsOf(user) {
		// A number is a gid, and not all of those are known here.
		if _, err := strconv.Atoi(name); err == nil || groups.has(name) {
			continue
		}
		cure, ok := insteadOf[name]
		if !ok {
			cure = "correct the name, or add it under passwd.groups"
		}
		c.doubtAt(unsure, setting{atUser, user.Name, "in " + name}, "there is no group %q for the user %q; %s", name, user.Name, cure)
	}
	if other, taken := users.holder(user.UID, user.Name); taken {
		c.doubtAt(unsure, setting{atUser, user.Name, "uid"}, "the uid %d is that of the user %q; choose another, or leave it out", *user.UID, other)
	}
	isNew := !users.has(user.Name)
	if isNew || user.UID != nil {
		users.add(user.Name, user.UID, user.System)
	}
	if isNew && util.NilOrEmpty(user.PrimaryGroup) && !util.IsTrue(user.NoUserGroup) {
		if groups.has(user.Name) {
			c.doubtAt(unsure, setting{atUser, user.Name, ""}, "the new user %q cannot get a group of its name, since there is one; make that its primary group", user.Name)
		}
		groups[user.Name] = unknownID
	}
}
