// Package firstboot is the program on a node: it takes a booted image to a ready Kubernetes node,
// and answers the node API.
package firstboot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strconv"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sync/errgroup"

	"github.com/imgctl/imgctl/firstboot/internal/console"
	"github.com/imgctl/imgctl/firstboot/internal/control"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/inspect"
	"github.com/imgctl/imgctl/firstboot/internal/kube"
	"github.com/imgctl/imgctl/firstboot/internal/metadata"
	"github.com/imgctl/imgctl/firstboot/internal/metrics"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/server"
	"github.com/imgctl/imgctl/firstboot/internal/slots"
	"github.com/imgctl/imgctl/firstboot/internal/steps"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

const machineRoot = host.Root("/")

// Daemon runs the steps and serves the node API until ctx ends, or it must start anew with other settings. It changes the machine that it
// runs on. What it says on the consoles also goes to logs.
func Daemon(ctx context.Context, logs io.Writer) error {
	say := console.Open(machineRoot, logs).Say
	// The steps can take for ever, and the rest of the boot does not wait for them.
	notifyReady()
	lookup := followPlatform(ctx, say)
	in, ok := awaitInputs(ctx, machineRoot, say)
	if !ok {
		return nil
	}
	node := &steps.Node{
		Root: machineRoot, System: host.Linux{}, Store: in.store, Progress: sequence.New(in.store, say), Member: in.member,
		Config: in.config, Secrets: in.secrets, Image: in.image, NotBefore: in.image.Date,
		Transport: kube.Transport, KubeletTransport: kube.KubeletTransport, GuardMetadata: metadata.Guard, Route: host.Route, Platform: lookup.Result,
		Probe: kube.Probe,
	}
	var rootHash string
	if disk, err := slots.Open(machineRoot, host.Linux{}.Run); err == nil {
		node.Slots, rootHash = disk, disk.Running()
	} else if !errors.Is(err, slots.ErrNoSlots) {
		say("this machine cannot be upgraded: " + err.Error())
	}
	lastSnapshot := func() (never time.Time) { return never }
	api := server.Server{
		Config: in.config, Log: log.New(logs, "node API: ", 0),
		Credential: in.member.Credential, Oldest: in.member.Oldest, Machine: in.member.Key, Node: node,
		Inspector: inspect.Inspector{Root: machineRoot, Secrets: in.secrets, Status: node.Status},
	}
	if in.config.Role == nodeconfig.ControlPlane {
		service := control.New(control.Options{
			Root: machineRoot, Store: in.store, Config: in.config, Image: in.image, RootHash: rootHash, Note: say,
			Credential: in.member.Credential, Oldest: in.member.Oldest, API: node.API, Etcd: node.Etcd, Resolve: node.Resolve,
		})
		node.Control, api.Control = service, service
		lastSnapshot = service.LastSnapshot
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ":"+strconv.Itoa(nodeapi.Port))
	if err != nil {
		say("cannot serve the node API: " + err.Error())
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if figures, err := new(net.ListenConfig).Listen(ctx, "tcp", ":"+strconv.Itoa(metrics.Port)); err != nil {
		say("cannot serve metrics: " + err.Error())
	} else {
		go metrics.Serve(ctx, figures, func(ctx context.Context) metrics.Figures {
			return metrics.Figures{Status: node.Status(ctx), Steps: node.Progress.Took(), Certificates: node.Certificates(), Snapshot: lastSnapshot()}
		})
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return api.Serve(ctx, listener) })
	group.Go(func() error {
		defer stop()
		node.Run(ctx, func() { say(fmt.Sprintf("node %s is ready", in.store.Get().Name)) })
		return nil
	})
	return group.Wait()
}

func notifyReady() {
	_, _ = daemon.SdNotify(true, daemon.SdNotifyReady) // systemd reports a notice that never came.
}
