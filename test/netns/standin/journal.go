//go:build e2e

package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const journalDir = "/var/log/journal/"

func openJournal(unit string) (io.Writer, error) { return openLog(journalDir + unit) }

func openLog(path string) (io.Writer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}

// journalctl prints the end of a unit's log, over all boots.
func journalctl(args []string) error {
	unit := strings.TrimSuffix(flagValue(args, "--unit"), ".service") + ".service"
	data, err := os.ReadFile(journalDir + unit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	lines := slices.Collect(strings.Lines(string(data)))
	if count, err := strconv.Atoi(flagValue(args, "--lines")); err == nil {
		lines = lines[max(0, len(lines)-count):]
	}
	fmt.Print(strings.Join(lines, ""))
	return err
}

func flagValue(args []string, name string) string {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
		if arg == name && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
