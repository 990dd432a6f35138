package operate

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/imgctl/imgctl/manifests"
)

// Kubeconfig gets an administrator's kubeconfig from the first control plane that can sign one.
func (c *Cluster) Kubeconfig(ctx context.Context) ([]byte, error) {
	members, err := c.soundMembers(ctx)
	if err != nil {
		return nil, err
	}
	var failure error
	for _, m := range members {
		kubeconfig, err := c.call(m).Kubeconfig(ctx, "")
		if err == nil {
			return c.spreadOverControlPlanes(kubeconfig, m)
		}
		failure = cmp.Or(failure, err)
	}
	return nil, failure
}

// spreadOverControlPlanes points a kubeconfig that lacks an endpoint at the discovery name, or else
// says that it depends on the node that gave it.
func (c *Cluster) spreadOverControlPlanes(kubeconfig []byte, m machine) ([]byte, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig from %s: %w", m, err)
	}
	for _, cluster := range config.Clusters {
		switch discovery := c.controlPlane.Discovery.DNS; {
		case cluster.TLSServerName == "":
			// Only a kubeconfig without an endpoint has to name the server apart from its address.
		case discovery != "" && !m.given:
			cluster.Server = "https://" + net.JoinHostPort(discovery, strconv.Itoa(manifests.APIServerPort))
			return clientcmd.Write(*config)
		case c.plannedControlPlanes() > 1:
			c.warnf("this kubeconfig depends on one node, %s, as the control planes have no controlPlane.endpoint. "+
				"Boot them with one that leads to all, such as a DNS name or a load balancer; until then, get a new kubeconfig when that node is down", m)
		}
	}
	return kubeconfig, nil
}
