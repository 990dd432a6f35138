package firstboot

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/layers"
	"github.com/imgctl/imgctl/firstboot/internal/slots"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// Layers links containerd's layer cache to both slots. It runs before containerd starts.
func Layers(ctx context.Context, logs io.Writer) error {
	if !machineRoot.Exists(imagemeta.ImagePath) {
		return errors.New("this is not an imgctl image: `firstbootd layers` runs only there, before containerd")
	}
	disk, err := slots.Open(machineRoot, host.Linux{}.Run)
	if err == nil {
		err = disk.Attach(ctx)
	}
	if err != nil {
		_, _ = fmt.Fprintln(logs, "going on without the idle slot's layers:", err)
	}
	return layers.Link(machineRoot)
}
