package firstboot

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/google/go-tpm/tpm2/transport/linuxtpm"

	"github.com/imgctl/imgctl/firstboot/internal/console"
	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/initrd"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
	"github.com/imgctl/imgctl/firstboot/internal/slots"
	"github.com/imgctl/imgctl/firstboot/internal/tpm"
)

// Initrd sets up the state partition and, on first boot, runs Ignition. It partitions the boot
// disk of the machine that it runs on.
func Initrd(ctx context.Context, logs io.Writer) error {
	if !machineRoot.Exists("/etc/initrd-release") {
		return errors.New("this is not an initrd: `firstbootd initrd` runs only there, during boot")
	}
	say := console.Open(machineRoot, logs).Say
	defer reportIfLate(ctx, say)()
	err := initrd.Stage{
		Root: machineRoot, System: host.Linux{}, Say: say, Pause: time.Second, TPM: openTPM(),
		ListenUnseen: func(ctx context.Context) <-chan string { return console.ListenUnseen(ctx, machineRoot) },
	}.Run(ctx)
	// Without state there is nothing to boot, and no shell to offer: keep the reason in view.
	for err != nil {
		say("this machine cannot boot: " + err.Error())
		if sequence.Sleep(ctx, sequence.RemindEvery) != nil {
			break
		}
		rebootIfTwoSlots(ctx, say)
		// Its emergency unit reboots, and the machine then asks for its key again.
		if errors.Is(err, initrd.ErrLocked) {
			break
		}
	}
	return err
}

// openTPM waits for no driver: those of the TIS and CRB interfaces are built in.
func openTPM() initrd.TPM {
	device, err := linuxtpm.Open(machineRoot.Path(tpm.DevicePath))
	if err != nil {
		return initrd.NoTPM{Err: errors.New("the machine has no TPM 2.0")}
	}
	return tpm.TPM{TPM: device}
}

// rebootIfTwoSlots ends what may be a trial, whose next boot is the other slot's.
func rebootIfTwoSlots(ctx context.Context, say func(string)) {
	run := host.Linux{}.Run
	if disk, err := slots.Open(machineRoot, run); err != nil || !disk.HasTwo() {
		return
	}
	say("rebooting, into the other slot if this was a trial")
	if _, err := run(ctx, "systemctl", "reboot", "--force"); err != nil {
		say("cannot reboot: " + err.Error())
	}
}
