package vm

import (
	"bytes"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestConsoleLines(t *testing.T) {
	const raw = "\x1b[2J\x1b[=3h\x1bcfirmware\r\n" +
		"[ ***  ] waiting\r\x1b[K[\x1b[0;32m  OK  \x1b[0m] done\r\r\n" +
		"\x1b]104\x07\x1b]8;;file:///x\x1b\\link\x1b]8;;\x1b\\\x00\ttab\n" +
		"login: "
	var log bytes.Buffer
	var lines []string
	c := &console{log: &log, line: func(line string) { lines = append(lines, line) }}
	if _, err := io.Copy(c, iotest.OneByteReader(strings.NewReader(raw))); err != nil {
		t.Fatal(err)
	}
	c.flush()
	if want := []string{"firmware", "[  OK  ] done", "link\ttab", "login: "}; !slices.Equal(lines, want) || log.String() != raw {
		t.Errorf("lines %q, log %q", lines, log.String())
	}
}

func TestRunInShell(t *testing.T) {
	// -v echoes the input, as a terminal does.
	shell := exec.CommandContext(t.Context(), "sh", "-v")
	stdin, err := shell.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := shell.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	shell.Stderr = shell.Stdout
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shell.Wait() })
	terminal := struct {
		io.Reader
		io.Writer
	}{stdout, stdin}

	long := strings.Repeat("x", 9000)
	for _, c := range []struct {
		command, output string
		status          int
	}{
		{"true", "", 0},
		{"echo 'a  b!'\necho \"c\td\" >&2; exit 3", "a  b!\nc\td\n", 3},
		{"cat; printf " + long, long, 0},
	} {
		if output, status, err := runInShell(terminal, c.command); output != c.output || status != c.status || err != nil {
			t.Errorf("%.40q: output %.80q, status %d, error %v", c.command, output, status, err)
		}
	}
}
