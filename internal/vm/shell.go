package vm

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Shell runs a command as root on a machine with Config.DebugShell, first waiting for the guest to
// boot that far. It returns the command's stdout and stderr together, and its exit status.
func (m *Machine) Shell(ctx context.Context, command string) (output string, status int, err error) {
	if m.shellTurn == nil {
		return "", 0, errors.New("the machine was started without a debug shell")
	}
	select {
	case m.shellTurn <- struct{}{}:
		defer func() { <-m.shellTurn }()
	case <-ctx.Done():
		return "", 0, ctx.Err()
	}
	if err := m.awaitPrompt(ctx); err != nil {
		return "", 0, fmt.Errorf("waiting for the guest's shell: %w", err)
	}
	conn, err := dialIn(ctx, m.dir, ShellSocketName)
	if err != nil {
		return "", 0, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	output, status, err = runInShell(conn, command)
	if err != nil && ctx.Err() != nil {
		// Ctrl-C gets the prompt back for the next command.
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = io.WriteString(conn, "\x03")
		err = ctx.Err()
	}
	if err != nil {
		return output, 0, fmt.Errorf("running %q in the guest: %w", command, err)
	}
	return output, status, nil
}

// awaitPrompt watches the port's log and types nothing. The firmware listens there too, and a key
// would stop the boot at systemd-boot's menu.
func (m *Machine) awaitPrompt(ctx context.Context) error {
	for {
		log, err := os.ReadFile(filepath.Join(m.dir, shellLogName))
		if err != nil {
			return err
		}
		if strings.HasSuffix(plainLine(string(log[max(0, len(log)-256):])), "# ") {
			return nil
		}
		select {
		case <-m.done:
			return errors.Join(errors.New("the machine has stopped"), m.err)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// dialIn connects to a socket in a folder whose path may be too long for a socket's address.
func dialIn(ctx context.Context, dir, name string) (net.Conn, error) {
	if runtime.GOOS == "linux" {
		d, err := os.Open(dir)
		if err != nil {
			return nil, err
		}
		defer func() { _ = d.Close() }()
		dir = fmt.Sprintf("/proc/self/fd/%d", d.Fd())
	}
	return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, name))
}

// runInShell types a command at an interactive shell and picks its output out of the echo.
func runInShell(terminal io.ReadWriter, command string) (string, int, error) {
	// Encoded and in short lines, the command is safe from line editing and the terminal's limits.
	var encoded []byte
	for line := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(command))), 512) {
		encoded = append(append(encoded, line...), '\n')
	}
	// The markers are typed in halves, so that their echo does not match. The pipe keeps pagers
	// and colours off.
	token := rand.Text()[:10]
	begin, end := "begin-"+token, "end-"+token+"-"
	typed := fmt.Sprintf(`{ echo begin-''%[1]s; sh -c "$(echo '%[2]s' | base64 -d)" </dev/null 2>&1; echo end-''%[1]s-$?; } | cat`+"\n", token, encoded)
	// The guest stops reading when its echo is not read, so type while reading. A failed write
	// fails the read too.
	go func() { _, _ = io.WriteString(terminal, typed) }()

	var output strings.Builder
	for reader, begun := bufio.NewReader(terminal), false; ; {
		line, err := reader.ReadString('\n')
		if err != nil {
			return output.String(), 0, err
		}
		line = strings.TrimRight(line, "\r\n")
		if !begun {
			begun = strings.HasSuffix(line, begin)
			continue
		}
		last, status, ended := strings.Cut(line, end)
		output.WriteString(last)
		if ended {
			code, err := strconv.Atoi(status)
			return output.String(), code, err
		}
		output.WriteByte('\n')
	}
}
