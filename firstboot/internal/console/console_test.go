package console

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

// tty makes a console that takes only as much as is read from it.
func tty(t *testing.T, root host.Root, name string) *os.File {
	t.Helper()
	if err := syscall.Mkfifo(root.Path("/dev/"+name), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := os.OpenFile(root.Path("/dev/"+name), os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestAStalledConsoleHoldsNothingUp(t *testing.T) {
	root := host.Root(t.TempDir())
	for path, content := range map[string]string{activePath: "tty0 gone ttyS0\n", "/dev/other": ""} {
		if err := root.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	tty(t, root, "tty0")
	serial := bufio.NewReader(tty(t, root, "ttyS0"))
	console := Open(root, io.Discard)

	message := strings.Repeat("x", 1000)
	for range 2 * backlog {
		console.Say(message)
		if line, err := serial.ReadString('\n'); err != nil || line != "imgctl: "+message+"\n" {
			t.Fatalf("got %q, %v", line, err)
		}
	}
}

func TestEveryLineIsPrefixedAndClean(t *testing.T) {
	var log strings.Builder
	Open(host.Root(t.TempDir()), &log).Say("one\x1b[2J\r\ntwo -----BEGIN KEY-----\nsecret")
	if want := "imgctl: one [2J\nimgctl: two <redacted>\n"; log.String() != want {
		t.Errorf("got %q, want %q", log.String(), want)
	}
}
