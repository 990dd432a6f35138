// Imgctl bakes immutable Kubernetes node images and runs the clusters that they form.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/imgctl/imgctl/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
