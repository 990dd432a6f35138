package localcluster

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/imgctl/imgctl/cluster"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/vm"
)

type misfitError struct{ error }

func (misfitError) InvalidInput() {}

// CheckFit refuses a cluster whose control plane would wait for ever in the machine, because its
// settings describe another site.
func CheckFit(settings *cluster.Cluster, machine vm.Config) error {
	config, err := settings.Resolve(cluster.Selector{Role: nodeconfig.ControlPlane})
	if err != nil {
		return err
	}
	address, network := machine.Address(), config.Network
	var misfits []string
	for _, rule := range []struct {
		broken bool
		reason string
	}{
		{
			slices.ContainsFunc(config.ControlPlane.Peers, func(peer string) bool { return peer != address.String() }),
			"controlPlane.peers or nodes names another machine",
		},
		{
			len(network.NodeCIDRs) > 0 && !slices.ContainsFunc(network.NodeCIDRs, func(cidr netip.Prefix) bool { return cidr.Contains(address) }),
			"network.nodeCIDRs does not hold that address",
		},
		{slices.ContainsFunc(network.ServiceCIDRs, func(cidr netip.Prefix) bool { return cidr.Addr().Is6() }), "network.serviceCIDRs needs IPv6"},
		{config.Time.WaitForSync && (machine.Offline || !vm.HasKVM()), "time.waitForSync waits for a server that the machine cannot use"},
	} {
		if rule.broken {
			misfits = append(misfits, rule.reason)
		}
	}
	if len(misfits) == 0 {
		return nil
	}
	return misfitError{fmt.Errorf("%s cannot come up in a local machine, whose only address is %s:\n  %s\nTo try its image with throwaway settings, use --profile",
		settings.Path, address, strings.Join(misfits, "\n  "))}
}
