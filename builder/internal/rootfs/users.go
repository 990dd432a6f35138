package rootfs

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/builder/internal/tree"
)

type account struct {
	uid, gid           int
	about, home, shell string
}

// accounts is what sysusers.d files declare with fixed IDs. The first mention of a name counts.
type accounts struct {
	users   map[string]account
	groups  map[string]int
	members map[string][]string
}

// addUsers writes the account files, with every password locked. Accounts without a fixed ID are
// left to systemd-sysusers at boot.
func addUsers(files *tree.Tree) error {
	all := accounts{users: map[string]account{}, groups: map[string]int{}, members: map[string][]string{}}
	for _, name := range files.Glob("/usr/lib/sysusers.d/*.conf") {
		data, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(data)) {
			all.declare(sysusersFields(line))
		}
	}
	var passwd, shadow, group, gshadow strings.Builder
	for _, name := range slices.SortedFunc(maps.Keys(all.users), func(a, b string) int {
		return cmp.Or(all.users[a].uid-all.users[b].uid, strings.Compare(a, b))
	}) {
		user := all.users[name]
		fmt.Fprintf(&passwd, "%s:x:%d:%d:%s:%s:%s\n", name, user.uid, user.gid, user.about, user.home, user.shell)
		fmt.Fprintf(&shadow, "%s:!*:::::::\n", name)
	}
	for _, name := range slices.Sorted(maps.Keys(all.groups)) {
		members := strings.Join(all.members[name], ",")
		fmt.Fprintf(&group, "%s:x:%d:%s\n", name, all.groups[name], members)
		fmt.Fprintf(&gshadow, "%s:!*::%s\n", name, members)
	}
	private := func(text string) tree.Node {
		node := tree.File([]byte(text), 0o640)
		node.GID = all.groups["shadow"]
		return node
	}
	return files.AddAll(map[string]tree.Node{
		"/etc/passwd": tree.Text(passwd.String()), "/etc/shadow": private(shadow.String()),
		"/etc/group": tree.Text(group.String()), "/etc/gshadow": private(gshadow.String()),
	})
}

// sysusersFields returns a line's type, name, ID, description, home and shell, empty where unset.
func sysusersFields(line string) (fields [6]string) {
	reader := csv.NewReader(strings.NewReader(strings.Join(strings.Fields(line), " ")))
	reader.Comma = ' '
	record, _ := reader.Read() // A line that cannot be read here declares nothing.
	for i, field := range record[:min(len(record), len(fields))] {
		if field != "-" {
			fields[i] = field
		}
	}
	return fields
}

func (a accounts) declare(fields [6]string) {
	kind, name, id := fields[0], fields[1], fields[2]
	_, isUser := a.users[name]
	_, isGroup := a.groups[name]
	idText, groupText, ownGroup := strings.Cut(id, ":")
	number, err := strconv.Atoi(idText)
	switch {
	case kind == "m" && isUser:
		a.members[id] = append(a.members[id], name)
	case err != nil:
	case kind == "g" && !isGroup:
		a.groups[name] = number
	case strings.TrimSuffix(kind, "!") == "u" && !isUser:
		if !ownGroup {
			groupText = name
			if !isGroup {
				a.groups[name] = number
			}
		}
		gid, err := strconv.Atoi(groupText)
		if err != nil {
			gid = a.groups[groupText]
		}
		a.users[name] = account{number, gid, fields[3], cmp.Or(fields[4], "/"), cmp.Or(fields[5], "/usr/sbin/nologin")}
	}
}
