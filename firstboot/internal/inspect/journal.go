package inspect

import (
	"context"
	"io"
	"os"
	"slices"
	"strconv"
)

const kernel = "kernel"

// services are those that a node depends on.
var services = []string{
	"firstbootd", "kubelet", "containerd", "imgctl-balancer", "imgctl-host", "imgctl-initrd",
	"systemd-networkd", "systemd-resolved", "systemd-timesyncd",
}

// journalMatch returns the argument that has journalctl pick the kernel, or any unit that has a file.
func (i Inspector) journalMatch(source string) (string, bool) {
	if source == kernel {
		return "_TRANSPORT=kernel", true // Unlike --dmesg, this reaches into earlier boots.
	}
	var units []string
	for _, service := range services {
		units = append(units, service+".service")
	}
	for _, dir := range []string{"/etc/systemd/system", "/usr/lib/systemd/system"} {
		entries, _ := os.ReadDir(i.Root.Path(dir)) // What cannot be listed cannot be picked.
		for _, entry := range entries {
			if !entry.IsDir() {
				units = append(units, entry.Name())
			}
		}
	}
	found := slices.IndexFunc(units, func(unit string) bool { return unit == source || unit == source+".service" })
	if found < 0 {
		return "", false
	}
	return "--unit=" + units[found], true
}

func (i Inspector) journal(ctx context.Context, w io.Writer, match string, lines int, follow bool) error {
	args := []string{"--quiet", "--no-pager", "--no-hostname", "--output=short-iso-precise", "--lines=" + strconv.Itoa(lines)}
	if follow {
		args = append(args, "--follow")
	}
	return i.run(ctx, w, "journalctl", append(args, match)...)
}
