// Firstbootd runs on a node of an imgctl image, and makes it a Kubernetes node.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/imgctl/imgctl/firstboot"
)

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	var err error
	command := strings.Join(args, " ")
	if len(args) == 2 && args[0] == "api-ready" {
		command = "api-ready ADDRESS"
	}
	switch command {
	case "api-ready ADDRESS":
		err = firstboot.APIReady(ctx, args[1])
	case "":
		err = firstboot.Daemon(ctx, os.Stderr)
	case "balancer":
		err = firstboot.Balancer(ctx, os.Stderr)
	case "host":
		err = firstboot.HostSetup(ctx, os.Stderr)
	case "initrd":
		err = firstboot.Initrd(ctx, os.Stderr)
	case "install":
		err = firstboot.Install(ctx, os.Stderr)
	case "layers":
		err = firstboot.Layers(ctx, os.Stderr)
	default:
		fmt.Fprintln(os.Stderr, "usage: firstbootd [api-ready ADDRESS:PORT | balancer | host | initrd | install | layers]\nIt is started by the units of an imgctl image.")
		return 2
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "firstbootd:", err)
		return 1
	}
	return 0
}
