package hosttool

import (
	"errors"
	"strings"
	"syscall"
	"testing"
)

func TestFailureCarriesTheCauseButNoProgress(t *testing.T) {
	_, err := Command{
		Argv:     []string{"/bin/sh", "-c", "echo 'write: No space left on device' >&2; echo tick >&2; exit 1"},
		Progress: func(line string) bool { return line == "tick" },
	}.Run(t.Context())
	if !errors.Is(err, syscall.ENOSPC) || !strings.HasSuffix(err.Error(), "write: No space left on device") {
		t.Errorf("error = %v", err)
	}
}

func TestNothingIsInherited(t *testing.T) {
	t.Setenv("SOURCE_DATE_EPOCH", "1")
	t.Setenv("TZ", "Asia/Tokyo")
	out, err := Command{Argv: []string{"/bin/sh", "-c", `echo "$SOURCE_DATE_EPOCH,$TZ"`}}.Run(t.Context())
	if string(out) != ",UTC\n" || err != nil {
		t.Errorf("the program saw %q, error %v", out, err)
	}
}

func TestAFloodOfErrorsKeepsOnlyItsEnd(t *testing.T) {
	var log errorLog
	_, _ = log.Write([]byte(strings.Repeat("again\n", keptErrorBytes) + "last\n"))
	if kept := log.String(); len(kept) > keptErrorBytes || !strings.HasSuffix(kept, "again\nlast\n") {
		t.Errorf("it keeps %d bytes, or not the last", len(kept))
	}
}
