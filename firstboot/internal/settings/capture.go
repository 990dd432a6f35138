package settings

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// capture returns the Extra that would bring back what is at path.
func capture(root host.Root, path string) (nodeconfig.Extra, error) {
	info, err := os.Lstat(root.Path(path))
	if isMissing(err) {
		return absent, nil
	} else if err != nil {
		return absent, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	extra := nodeconfig.Extra{Mode: info.Mode() &^ fs.ModeType, User: strconv.Itoa(int(stat.Uid)), Group: strconv.Itoa(int(stat.Gid))}
	switch info.Mode().Type() {
	case 0:
		extra.Kind = nodeconfig.ExtraFile
		extra.Data, err = root.ReadFile(path)
	case fs.ModeDir:
		extra.Kind = nodeconfig.ExtraDirectory
	case fs.ModeSymlink:
		extra.Kind = nodeconfig.ExtraLink
		extra.Target, err = os.Readlink(root.Path(path))
	default:
		err = errors.New("it is not a file, a folder or a link")
	}
	return extra, err
}

// imagesOwn returns what the image has at a path that Butane drops, or absent if it cannot tell.
// Removing the path from the overlay on /etc would hide the image's file too.
func imagesOwn(root host.Root, path string) nodeconfig.Extra {
	var top, etc unix.Stat_t
	if !strings.HasPrefix(path, "/etc/") || unix.Stat(root.Path("/"), &top) != nil || unix.Stat(root.Path("/etc"), &etc) != nil || top.Dev == etc.Dev {
		return absent
	}
	// Without AT_RECURSIVE, the copy of the mount has nothing mounted on it.
	fd, err := unix.OpenTree(unix.AT_FDCWD, root.Path("/"), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return absent
	}
	defer func() { _ = unix.Close(fd) }()
	extra, err := capture(host.Root("/proc/self/fd/"+strconv.Itoa(fd)), path)
	if err != nil {
		return absent
	}
	return extra
}
