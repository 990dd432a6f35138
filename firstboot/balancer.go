package firstboot

import (
	"context"
	"io"
	"log/slog"
	"net"

	"github.com/imgctl/imgctl/firstboot/internal/balancer"
	"github.com/imgctl/imgctl/manifests"
)

// Balancer passes connections from the node's loopback to the API servers until ctx ends. It is a
// process of its own, so that they outlive a restart of the daemon.
func Balancer(ctx context.Context, logs io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", manifests.BalancerAddress)
	if err != nil {
		return err
	}
	notifyReady()
	return balancer.Serve(ctx, listener, machineRoot, slog.New(slog.NewTextHandler(logs, nil)))
}
