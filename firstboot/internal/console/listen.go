package console

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/firstboot/internal/sequence"
)

// Listen delivers the lines that are typed at any console from now until ctx ends. It is for an
// initrd, where no getty reads them.
func Listen(ctx context.Context, root host.Root) <-chan string { return listen(ctx, root, true) }

// ListenUnseen is Listen for a secret.
func ListenUnseen(ctx context.Context, root host.Root) <-chan string { return listen(ctx, root, false) }

func listen(ctx context.Context, root host.Root, echo bool) <-chan string {
	lines := make(chan string)
	active, _ := root.ReadFile(activePath) // Without it, nobody can type.
	for name := range strings.FieldsSeq(string(active)) {
		path := root.Path("/dev/" + name)
		fd, err := unix.Open(path, syscall.O_RDONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		// What was typed before the question is no answer to it.
		_ = unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH)
		// A getty sets the terminal up anew.
		if modes, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil && !echo {
			modes.Lflag &^= unix.ECHO
			_ = unix.IoctlSetTermios(fd, unix.TCSETS, modes)
		}
		tty := os.NewFile(uintptr(fd), path)
		context.AfterFunc(ctx, func() { _ = tty.Close() })
		go forward(ctx, bufio.NewReader(tty), lines)
	}
	return lines
}

func forward(ctx context.Context, tty *bufio.Reader, lines chan<- string) {
	for {
		line, err := tty.ReadString('\n')
		// Ctrl-D drops the line. A terminal that was hung up gives the same without end.
		if errors.Is(err, io.EOF) && sequence.Sleep(ctx, time.Second/4) == nil {
			continue
		}
		if err != nil {
			return
		}
		select {
		case lines <- strings.TrimSpace(line):
		case <-ctx.Done():
			return
		}
	}
}
