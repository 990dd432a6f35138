package hosttool

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	shownErrorLines = 25
	// keptErrorBytes bounds the memory for a program that repeats an error for ever.
	keptErrorBytes = 1 << 20
)

// Command is a program for the builder to run.
type Command struct {
	// Name is what messages call it; by default the program's file name.
	Name string
	Argv []string
	Dir  string
	// Env is the whole environment: nothing is inherited.
	Env   []string
	Stdin io.Reader
	// Progress sees each line of stderr, and reports whether it was mere progress, which errors omit.
	Progress func(line string) bool
}

// Run returns the program's output. A failure carries the end of what it wrote to stderr.
func (c Command) Run(ctx context.Context) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.Argv[0], c.Argv[1:]...)
	cmd.Dir, cmd.Stdin = c.Dir, c.Stdin
	cmd.Env = append([]string{"LC_ALL=C", "TZ=UTC"}, c.Env...)
	stderr := &errorLog{progress: c.Progress}
	cmd.Stderr = stderr
	// Cancelling must end the compilers that go starts too.
	cmd.SysProcAttr = processGroup()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	out, err := cmd.Output()
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	if strings.Contains(strings.ToLower(stderr.String()), syscall.ENOSPC.Error()) {
		err = syscall.ENOSPC
	}
	if c.Name == "" {
		c.Name = filepath.Base(c.Argv[0])
	}
	lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
	return out, fmt.Errorf("%s: %w\n%s", c.Name, err, strings.Join(lines[max(0, len(lines)-shownErrorLines):], "\n"))
}

type errorLog struct {
	progress      func(line string) bool
	kept, partial []byte
}

func (l *errorLog) Write(p []byte) (int, error) {
	l.partial = append(l.partial, p...)
	for {
		line, rest, whole := bytes.Cut(l.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		if l.progress == nil || !l.progress(string(line)) {
			l.kept = append(append(l.kept, line...), '\n')
			l.kept = l.kept[max(0, len(l.kept)-keptErrorBytes):]
		}
		l.partial = rest
	}
}

func (l *errorLog) String() string { return string(l.kept) + string(l.partial) }
