// Package inspect hands out a machine's logs and settings, without their secrets. It needs nothing
// of Kubernetes but its files.
package inspect

import (
	"context"
	"io"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/nodeapi"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// Inspector reads one machine.
type Inspector struct {
	Root    host.Root
	Secrets nodeconfig.Secrets
	Status  func(context.Context) nodeapi.Status
	// Stream runs a program. Nil means on this machine.
	Stream func(ctx context.Context, stdout io.Writer, program string, args ...string) error
}

func (i Inspector) run(ctx context.Context, stdout io.Writer, program string, args ...string) error {
	if i.Stream == nil {
		return host.Linux{}.Stream(ctx, stdout, program, args...)
	}
	return i.Stream(ctx, stdout, program, args...)
}
