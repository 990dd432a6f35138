package ignition

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
)

func TestParseBringsEverySpecToTheNewest(t *testing.T) {
	for minor := range 6 {
		config, found, err := Parse(fmt.Appendf(nil, `{"ignition":{"version":"3.%d.0"},"storage":{"files":[{"path":"/a"}]}}`, minor))
		if err != nil || len(found.Entries) > 0 || config.Ignition.Version != "3.5.0" || config.Storage.Files[0].Path != "/a" {
			t.Errorf("3.%d.0: %+v, %v, %v", minor, config, found, err)
		}
	}
}

func TestParseReports(t *testing.T) {
	const newest = `{"ignition":{"version":"3.5.0"},`
	for _, c := range []struct {
		config string
		err    error
		at     []string
	}{
		{``, ignerrors.ErrEmpty, nil},
		{`{`, ignerrors.ErrInvalid, []string{"$"}},
		{`{}`, ignerrors.ErrInvalidVersion, nil},
		{`{"ignition":{"version":"2.3.0"}}`, ignerrors.ErrUnknownVersion, nil},
		{`{"ignition":{"version":"3.6.0-experimental"}}`, ignerrors.ErrUnknownVersion, nil},
		{newest + `"storage":[]}`, ignerrors.ErrInvalid, []string{"$"}},
		{newest + `"storage":{"files":[{"path":"a"}]}}`, ignerrors.ErrInvalid, []string{"$.storage.files.0.path"}},
		{newest + `"systemd":{"units":[{"name":"a.path"},{"name":"a.path"}]}}`, ignerrors.ErrInvalid, []string{"$.systemd.units.1"}},
		{newest + `"storage":{"directories":[{"path":"/a"}],"files":[{"path":"/a"}]}}`, ignerrors.ErrInvalid, []string{"$.storage.files.0"}},
		{newest + `"storage":{"files":[{"path":"/a","append":[{"source":"data:,a"},{"source":"data:,a"}]}]}}`, nil, nil},
		{newest + `"storage":{"files":[{"path":"/a","b":1,"a":1,"user":{"uid":1}},{"path":"/b","c":1}]},"systemd":null}`, nil,
			[]string{"$.storage.files.0.user.uid", "$.storage.files.0.a", "$.storage.files.0.b", "$.storage.files.1.c"}},
		{`{"ignition":{"version":"3.2.0"},"kernelArguments":{}}`, nil, []string{"$.kernelArguments"}},
	} {
		_, found, err := Parse([]byte(c.config))
		var at []string
		for _, entry := range found.Entries {
			at = append(at, entry.Context.String())
		}
		if !errors.Is(err, c.err) || !slices.Equal(at, c.at) {
			t.Errorf("%s: %v at %q, want %v at %q", c.config, err, at, c.err, c.at)
		}
	}
}
