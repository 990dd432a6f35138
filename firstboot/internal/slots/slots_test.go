package slots

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/disk/delta"
	"github.com/imgctl/imgctl/internal/disk/deltatest"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/disk/secureboot"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
}

func TestNoSlotsWithoutAVerifiedRoot(t *testing.T) {
	if _, err := Open(host.Root(t.TempDir()), nil); !errors.Is(err, ErrNoSlots) {
		t.Fatal(err)
	}
}

func TestTrials(t *testing.T) {
	for name, bios := range map[string]bool{"UEFI": false, "BIOS": true} {
		t.Run(name, func(t *testing.T) {
			a, bad, b, c := newImage(t, 1), newImage(t, 2), newImage(t, 3), newImage(t, 4)
			m := newMachine(t, a, bios)
			wantError(t, m.Arm(t.Context()), "holds no image")
			m.stage(bad)
			m.reboot(a)
			m.twice(m.Arm)
			m.twice(m.Disarm)
			m.reboot(a)
			for range 2 {
				m.twice(m.Arm)
				m.reboot(bad)
				m.reboot(a)
				wantError(t, m.Abandon(t.Context()), "none to return to")
				m.reboot(a)
			}

			m.stage(b)
			m.twice(m.Arm)
			m.reboot(b)
			m.twice(m.Confirm)
			m.twice(m.Abandon)
			m.reboot(a)
			m.reboot(a)
			m.twice(m.Arm)
			m.twice(m.Confirm)
			m.reboot(a)

			// The upgrade, a rollback, and the upgrade again.
			for _, next := range []deltatest.Update{b, a, b} {
				m.twice(m.Arm)
				m.reboot(next)
				m.twice(m.Confirm)
				m.reboot(next)
				m.reboot(next)
			}
			m.wantIdle(a.RootHash.String())
			m.twice(m.Arm)
			m.stage(c)
			m.reboot(b)
			m.twice(m.Arm)
			m.reboot(c)
			if ukis := must(os.ReadDir(m.root.Path("/esp/EFI/Linux"))); len(ukis) != 2 {
				t.Errorf("the ESP has %v", ukis)
			}
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	a, b, c := newImage(t, 1), newImage(t, 2), newImage(t, 3)
	m := newMachine(t, a, false)
	m.stage(b)
	m.twice(m.Arm)
	for want, change := range map[string]func(*delta.Image){
		"arm64":           func(i *delta.Image) { i.Image.Arch = "arm64" },
		"already runs":    func(i *delta.Image) { *i = a.Image },
		"slots of 32 MiB": func(i *delta.Image) { i.Image.SlotSize *= 2 },
		"slots of 48 MiB": func(i *delta.Image) { i.RootSize = 3 * deltatest.SlotSize },
		"not now":         func(*delta.Image) {},
	} {
		image := c.Image
		change(&image)
		wantError(t, m.Stage(t.Context(), m.stream(image), func(delta.Description) error { return errors.New("not now") }), want)
		m.wantIdle(b.RootHash.String())
	}
	m.reboot(b)
}

func TestAWrongImageLeavesTheSlotEmpty(t *testing.T) {
	a, b, c := newImage(t, 1), newImage(t, 2), newImage(t, 3)
	m := newMachine(t, a, false)
	for want, change := range map[string]func(*delta.Image){
		"match its root hash": func(i *delta.Image) { i.Root = c.Root },
		"match its SHA-256":   func(i *delta.Image) { i.UKIDigest[0]++ },
		"another root":        func(i *delta.Image) { i.UKI, i.UKISize, i.UKIDigest = c.UKI, c.UKISize, c.UKIDigest },
	} {
		image := b.Image
		change(&image)
		wantError(t, m.receive(m.stream(image)), want)
		m.reboot(a)
		m.wantIdle("")
	}
}

func TestAMachineBuiltWithAKeyTakesOnlyWhatThatSigned(t *testing.T) {
	a, b := newImage(t, 1), newImage(t, 2)
	m := newMachine(t, a, false)
	var ours, theirs secureboot.Key
	ours.Signer, ours.Certificate = disktest.SigningKey(t)
	theirs.Signer, theirs.Certificate = disktest.SigningKey(t)
	a.Image.Image.Trusts = [][]byte{ours.Certificate.Raw}
	m.write(imagemeta.ImagePath, must(json.Marshal(a.Image.Image)))
	wantError(t, m.receive(m.stream(b.Image)), "takes only signed images")

	plain := must(io.ReadAll(io.NewSectionReader(b.UKI, 0, b.UKISize)))
	claim := func(uki []byte) delta.Image {
		b.Image.Image.Signer = fmt.Sprintf("%x", sha256.Sum256(ours.Certificate.Raw))
		b.UKI, b.UKISize, b.UKIDigest = bytes.NewReader(uki), int64(len(uki)), sha256.Sum256(uki)
		return b.Image
	}
	altered := must(ours.SignProgram(plain))
	altered[len(plain)-1000]++
	for want, uki := range map[string][]byte{"no signature": plain, "another key": must(theirs.SignProgram(plain)), "altered": altered} {
		wantError(t, m.receive(m.stream(claim(uki))), want)
		m.reboot(a)
		m.wantIdle("")
	}
	m.check(m.receive(m.stream(claim(must(ours.SignProgram(plain))))))
	m.wantIdle(b.RootHash.String())
}

func TestACutStreamLeavesTheSlotEmpty(t *testing.T) {
	a, b, c := newImage(t, 1), newImage(t, 2), newImage(t, 3)
	m := newMachine(t, a, true)
	for _, missing := range []int64{60_000, 3000, 1} {
		m.stage(b)
		m.twice(m.Arm)
		stream := m.stream(c.Image)
		wantError(t, m.receive(io.LimitReader(stream, int64(stream.Len())-missing)), "broke off")
		m.reboot(a)
		m.wantIdle("")
		wantError(t, m.Arm(t.Context()), "holds no image")
	}
	if size := m.stream(c.Image).Len(); size > 20_000 {
		t.Errorf("resuming takes %d bytes", size)
	}
	m.stage(c)
}

func TestStageStoppedAtAnyProgram(t *testing.T) {
	a, b, c := newImage(t, 1), newImage(t, 2), newImage(t, 3)
	m := newMachine(t, a, false)
	for _, stop := range []string{"mount -t vfat", "umount " + IdleDir, "veritysetup close", "veritysetup open", "mount -t erofs"} {
		m.stage(b)
		stream := m.stream(c.Image)
		m.fail = func(command string) error {
			if strings.HasPrefix(command, stop) {
				return errors.New("stopped")
			}
			return nil
		}
		wantError(t, m.receive(stream), "stopped")
		m.fail = nil
		m.reboot(a) // It verifies an idle slot that is not empty.
	}
}

func TestStageWaitsForABusySlotThatAnotherProcessMounted(t *testing.T) {
	m := newMachine(t, newImage(t, 1), false)
	b := newImage(t, 2)
	m.stage(b)
	m.Disk = must(Open(m.root, m.runProgram))
	m.pause = 0
	m.twice(m.Attach)
	m.wantIdle(b.RootHash.String())
	busy := 5
	m.fail = func(command string) error {
		if command == "umount "+IdleDir && busy > 0 {
			busy--
			return errors.New("target is busy")
		}
		return nil
	}
	m.stage(newImage(t, 3))
}

func TestOneNodeUpdatesAnother(t *testing.T) {
	a, b := newImage(t, 1), newImage(t, 2)
	old, ahead := newMachine(t, a, false), newMachine(t, b, false)
	var stream *bytes.Buffer
	ahead.check(ahead.RunningImage(t.Context(), func(image delta.Image) error {
		// Another reader comes and goes meanwhile.
		err := ahead.RunningImage(t.Context(), func(i delta.Image) error { return i.Verify(t.Context()) })
		stream = old.stream(image)
		return err
	}))
	old.check(old.receive(stream))
	old.twice(old.Arm)
	old.reboot(b)
}
