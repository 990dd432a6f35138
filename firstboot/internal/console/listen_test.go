package console

import (
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/disk/disktest"
)

// keyboard returns the far end of a new terminal, which the machine has under a name.
func keyboard(t *testing.T, root host.Root, name string) *os.File {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		disktest.Missing(t, fmt.Sprintf("support for pseudo-terminals (%v)", err))
	}
	t.Cleanup(func() { _ = master.Close() })
	number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		err = os.Symlink(fmt.Sprint("/dev/pts/", number), root.Path("/dev/"+name))
	}
	if err != nil {
		t.Fatal(err)
	}
	return master
}

func TestEveryConsoleIsHeardFromNowOn(t *testing.T) {
	root := host.Root(t.TempDir())
	for _, path := range []string{activePath, "/dev/null"} {
		if err := root.WriteFile(path, []byte("tty0 absent ttyS0\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	keyboards := []*os.File{keyboard(t, root, "tty0"), keyboard(t, root, "ttyS0")}
	_, _ = keyboards[0].WriteString("early\r")
	lines := Listen(t.Context(), root)
	for _, keys := range keyboards {
		// Ctrl-D ends nothing.
		_, _ = keys.WriteString("\x04 sdx\x7fa\r")
		select {
		case line := <-lines:
			if line != "sda" {
				t.Errorf("heard %q", line)
			}
		case <-time.After(time.Minute):
			t.Fatal("heard nothing")
		}
	}
}
