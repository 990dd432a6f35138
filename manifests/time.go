package manifests

import (
	"strings"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// TimeSync returns systemd-timesyncd's settings, which a node needs before its other files. It
// returns false if the config names no server, which leaves the choice to DHCP.
func TimeSync(config nodeconfig.Config) (File, bool) {
	servers := strings.Fields(strings.Join(config.Time.Servers, " "))
	return File{
		Path: "/etc/systemd/timesyncd.conf.d/imgctl.conf",
		Mode: 0o644,
		Data: []byte("[Time]\nNTP=" + strings.Join(servers, " ") + "\n"),
	}, len(servers) > 0
}
