package tpm

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-tpm/tpm2"
	"github.com/google/go-tpm/tpm2/transport"
	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/internal/disk/disktest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bus keeps all that passes between the machine and its TPM.
type bus struct {
	transport.TPM
	seen []byte
}

func (b *bus) Send(command []byte) ([]byte, error) {
	answer, err := b.TPM.Send(command)
	b.seen = append(append(b.seen, command...), answer...)
	return answer, err
}

// boot runs swtpm from power-on to a power cut, with firmware that measures Secure Boot's state.
func boot(t *testing.T, dir, secureBoot string, use func(TPM)) (seen []byte) {
	disktest.Run(t, "swtpm", "--version")
	fds := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	ours, theirs := os.NewFile(uintptr(fds[0]), "ours"), os.NewFile(uintptr(fds[1]), "theirs")
	defer ours.Close()
	defer theirs.Close()
	swtpm := exec.CommandContext(t.Context(), "swtpm", "chardev", "--tpm2", "--tpmstate", "dir=.", "--fd", "3", "--flags", "not-need-init,startup-clear")
	swtpm.Dir, swtpm.ExtraFiles = dir, []*os.File{theirs}
	must(0, swtpm.Start())
	defer func() { _, _ = swtpm.Process.Kill(), swtpm.Wait() }()
	conn := must(net.FileConn(ours))
	defer conn.Close()
	b := &bus{TPM: transport.FromReadWriter(conn)}
	must(tpm2.PCREvent{PCRHandle: tpm2.AuthHandle{Handle: secureBootPCR, Auth: tpm2.PasswordAuth(nil)}, EventData: tpm2.TPM2BEvent{Buffer: []byte(secureBoot)}}.Execute(b))
	use(TPM{b})
	return b.seen
}

func TestOnlyThisTPMsInitrdGetsTheSecret(t *testing.T) {
	own, secret := t.TempDir(), []byte("a secret that nobody else has")
	var sealed Sealed
	seen := boot(t, own, "on", func(device TPM) { sealed = must(device.Seal(secret)) })
	refuses := func(want string) func(TPM) {
		return func(device TPM) {
			if _, err := device.Unseal(sealed); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	boot(t, t.TempDir(), "on", refuses("another TPM"))
	boot(t, own, "off", refuses("Secure Boot"))
	// More power cuts than swtpm allows guesses.
	for range 5 {
		seen = append(seen, boot(t, own, "on", func(device TPM) {
			if got, err := device.Unseal(sealed); !bytes.Equal(got, secret) {
				t.Errorf("got %q, error %v", got, err)
			}
			must(0, device.Shut())
			refuses("")(device)
		})...)
	}
	if bytes.Contains(seen, secret) {
		t.Error("the secret crosses the bus in the clear")
	}
}
