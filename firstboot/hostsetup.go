package firstboot

import (
	"context"
	"errors"
	"io"

	"github.com/imgctl/imgctl/firstboot/internal/console"
	"github.com/imgctl/imgctl/firstboot/internal/hostsetup"
	"github.com/imgctl/imgctl/firstboot/internal/metadata"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/nodeconfig"
)

// HostSetup writes the settings of the machine's links, proxy, registries, trust and SSH. It runs
// at every boot, before the programs that read them.
func HostSetup(_ context.Context, logs io.Writer) error {
	if !machineRoot.Exists(imagemeta.ImagePath) {
		return errors.New("this is not an imgctl image: `firstbootd host` runs only there, during boot")
	}
	err := errors.Join(guardMetadata(), hostsetup.Apply(machineRoot))
	if err != nil {
		console.Open(machineRoot, logs).Say("the host's settings are not applied in full: " + err.Error())
	}
	return err
}

// guardMetadata comes this early because a member's kubelet starts without the daemon. A config that
// cannot be read gets the default, which is closed.
func guardMetadata() error {
	data, _ := machineRoot.ReadFile(nodeconfig.Path)
	config, _ := nodeconfig.Parse(data)
	return metadata.Guard(config)
}
