package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// ownerOf takes no name for this process's own, which on a node is root.
func ownerOf(root host.Root, extra nodeconfig.Extra) (uid, gid int, err error) {
	uid, userErr := lookUp(root, "/etc/passwd", extra.User, os.Geteuid())
	gid, groupErr := lookUp(root, "/etc/group", extra.Group, os.Getegid())
	return uid, gid, errors.Join(userErr, groupErr)
}

func lookUp(root host.Root, table, name string, fallback int) (int, error) {
	if name == "" {
		return fallback, nil
	}
	if id, err := strconv.Atoi(name); err == nil {
		return id, nil
	}
	data, err := root.ReadFile(table)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(line, ":"); len(fields) > 3 && fields[0] == name {
			return strconv.Atoi(fields[2])
		}
	}
	return 0, fmt.Errorf("%s has no %q, and only a first boot adds users and groups; give the owner by id, or reinstall the node", table, name)
}

// own sets the mode last, since a new owner clears the setuid and setgid bits.
func own(file *os.File, mode fs.FileMode, uid, gid int) error {
	if err := file.Chown(uid, gid); err != nil {
		return err
	}
	return file.Chmod(mode)
}
