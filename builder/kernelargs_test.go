package builder

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestKernelArgumentsAreCheckedBeforeAnyWork(t *testing.T) {
	m := newMirror(t)
	profile := m.profile("extends: flannel\nkernel: {args: [a=" + strings.Repeat("a", 2000) + "]}")
	// With no source and a file for a folder, a build that went on would fail in another way.
	_, err := m.builder().Build(t.Context(), Request{Profile: profile, Dir: profile.Path, Source: fstest.MapFS{}})
	wantError(t, err, "shorten kernel.args")
}
