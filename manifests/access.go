package manifests

import (
	"net"
	"strconv"

	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// APIAddress returns the host:port at which nodes reach the API.
func APIAddress(config nodeconfig.Config) string {
	switch settings := config.ControlPlane; {
	case settings.NodeAccess == nodeconfig.AccessEndpoint:
		return settings.Endpoint
	case settings.NodeAccess == nodeconfig.AccessDirect && len(settings.Peers) > 0:
		return net.JoinHostPort(settings.Peers[0], strconv.Itoa(APIServerPort))
	}
	return BalancerAddress
}
