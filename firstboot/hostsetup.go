package firstboot

import (
	"context"
	"errors"
	"io"

	"github.com/imgctl/imgctl/firstboot/internal/console"
	"github.com/imgctl/imgctl/firstboot/internal/hostsetup"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// HostSetup writes the settings of the machine's links, proxy, registries, trust and SSH. It runs
// at every boot, before the programs that read them.
func HostSetup(_ context.Context, logs io.Writer) error {
	if !machineRoot.Exists(imagemeta.ImagePath) {
		return errors.New("this is not an imgctl image: `firstbootd host` runs only there, during boot")
	}
	err := hostsetup.Apply(machineRoot)
	if err != nil {
		console.Open(machineRoot, logs).Say("the host's settings are not applied in full: " + err.Error())
	}
	return err
}
