package balancer

import (
	"encoding/json"
	"fmt"
	"net/netip"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

// ServersPath lists the API servers. A running balancer follows it within seconds.
const ServersPath = "/var/lib/imgctl/apiservers.json"

type serverList struct {
	APIVersion string           `json:"apiVersion"`
	Kind       string           `json:"kind"`
	Servers    []netip.AddrPort `json:"servers"`
}

// WriteServers sets the API servers.
func WriteServers(root host.Root, servers []netip.AddrPort) error {
	data, err := json.Marshal(serverList{APIVersion: "imgctl/v1", Kind: "APIServers", Servers: servers})
	if err != nil {
		return err
	}
	return root.WriteFile(ServersPath, append(data, '\n'), 0o644)
}

func readServers(root host.Root) ([]netip.AddrPort, error) {
	data, err := root.ReadFile(ServersPath)
	if err != nil {
		return nil, err
	}
	var list serverList
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("%s: %w", ServersPath, err)
	}
	if len(list.Servers) == 0 {
		return nil, fmt.Errorf("%s lists no server", ServersPath)
	}
	for _, server := range list.Servers {
		if !server.IsValid() || server.Port() == 0 {
			return nil, fmt.Errorf("%s lists a server without an address or a port", ServersPath)
		}
	}
	return list.Servers, nil
}
