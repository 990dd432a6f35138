package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

const (
	butaneConfig   = "variant: fcos\nversion: 1.6.0\nstorage:\n  files:\n    - {path: /a, mode: 644, contents: {local: motd}}\n"
	butaneIgnition = `{"ignition":{"version":"3.5.0"},"storage":{"files":[{"contents":{"compression":"","source":"data:,hi"},"mode":644,"path":"/a"}]}}` + "\n"
)

func enterFolderWithButane(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("a.bu", []byte(butaneConfig), 0o600), os.WriteFile("motd", []byte("hi"), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestButaneFile(t *testing.T) {
	enterFolderWithButane(t)
	if got := expectExit(t, 0, "butane a.bu --files-dir ."); got != butaneIgnition {
		t.Errorf("got %s", got)
	}
	for line, want := range map[string]string{
		"butane a.bu --files-dir . --strict": "a.bu:5: storage.files[0].mode: 644 is decimal",
		"butane a.bu":                        "pass --files-dir",
		"butane none.bu":                     "no such file",
		"butane .":                           "is a directory",
		"butane a.bu a.bu":                   "at most 1",
	} {
		if got := expectExit(t, exitInvalid, line); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestButaneStdin(t *testing.T) {
	enterFolderWithButane(t)
	var stdout, stderr strings.Builder
	root := NewRootCommand()
	root.SetArgs([]string{"butane", "-d", "."})
	root.SetIn(strings.NewReader(butaneConfig))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	err := root.ExecuteContext(t.Context())
	if err != nil || stdout.String() != butaneIgnition || !strings.HasPrefix(stderr.String(), "imgctl: warning: <stdin>:5: ") {
		t.Errorf("got %v, %s, %s", err, stdout.String(), stderr.String())
	}
}

func TestButaneStopsWaitingForStdin(t *testing.T) {
	silent, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	root := NewRootCommand()
	root.SetArgs([]string{"butane"})
	root.SetIn(silent)
	if err := root.ExecuteContext(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
