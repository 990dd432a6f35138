// Package firstboot is the program on a node: it takes a booted image to a ready Kubernetes node,
// and answers the node API.
package firstboot

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"strconv"

	"github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/firstboot/internal/console"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/server"
	"github.com/imgctl/imgctl/firstboot/internal/steps"
	"github.com/imgctl/imgctl/internal/nodeapi"
)

const machineRoot = host.Root("/")

// Daemon runs the steps and serves the node API until ctx ends. It changes the machine that it
// runs on. What it says on the consoles also goes to logs.
func Daemon(ctx context.Context, logs io.Writer) error {
	say := console.Open(machineRoot, logs).Say
	// The steps can take for ever, and the rest of the boot does not wait for them.
	notifyReady()
	in, ok := awaitInputs(ctx, machineRoot, say)
	if !ok {
		return nil
	}
	node := &steps.Node{
		Root: machineRoot, System: host.Linux{}, Transport: kube.Transport,
		Store: in.store, Progress: sequence.New(in.store, say),
		Config: in.config, Secrets: in.secrets, Image: in.image, NotBefore: in.image.Date,
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ":"+strconv.Itoa(nodeapi.Port))
	if err != nil {
		say("cannot serve the node API: " + err.Error())
		return err
	}
	api := server.Server{
		Config: in.config, Credential: in.credential, Log: log.New(logs, "node API: ", 0),
		Status: node.Status, CA: node.CA,
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return api.Serve(ctx, listener) })
	group.Go(func() error {
		node.Run(ctx, func() { say(fmt.Sprintf("node %s is ready", in.store.Get().Name)) })
		return nil
	})
	return group.Wait()
}

func notifyReady() {
	_, _ = daemon.SdNotify(true, daemon.SdNotifyReady) // systemd reports a notice that never came.
}
