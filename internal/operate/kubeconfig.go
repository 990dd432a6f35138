package operate

import (
	"cmp"
	"context"

	"k8s.io/client-go/tools/clientcmd"
)

// Kubeconfig gets an administrator's kubeconfig from the first control plane that can sign one.
func (c *Cluster) Kubeconfig(ctx context.Context) ([]byte, error) {
	s, err := c.findMembers(ctx)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.noMember(), s.split()); err != nil {
		return nil, err
	}
	var failure error
	for _, m := range s.members {
		kubeconfig, err := c.call(m).Kubeconfig(ctx, "")
		if err == nil {
			c.warnOfOneServer(kubeconfig, m)
			return kubeconfig, nil
		}
		failure = cmp.Or(failure, err)
	}
	return nil, failure
}

func (c *Cluster) warnOfOneServer(kubeconfig []byte, m machine) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil || c.plannedControlPlanes() < 2 {
		return
	}
	for _, cluster := range config.Clusters {
		// Only a kubeconfig without an endpoint has to name the server apart from its address.
		if cluster.TLSServerName != "" {
			c.warnf("this kubeconfig depends on one node, %s, as the control planes have no controlPlane.endpoint. "+
				"Boot them with one that leads to all, such as a DNS name or a load balancer; until then, get a new kubeconfig when that node is down", m)
		}
	}
}
