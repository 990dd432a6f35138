package isoembed

import (
	"errors"
	"io"
	"os"
	"slices"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/imgctl/imgctl/internal/ignition"
	"github.com/imgctl/imgctl/internal/installer"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// maxIgnition is far more than would fit, even compressed.
const maxIgnition = 4 * installer.ConfigsSize

// FromFile gives the Ignition config in a file to any machine.
func FromFile(path string) (Contents, error) {
	data, err := readUTF8(path)
	if err != nil {
		return Contents{}, invalid.Errorf("%w; name an Ignition config that you can read", err)
	}
	if len(data) > maxIgnition {
		return Contents{}, invalid.Errorf("%s has more than %d MiB; check that it is the Ignition config, and have Ignition fetch large files by URL", path, maxIgnition>>20)
	}
	config, found, err := ignition.Parse(data)
	if err != nil {
		return Contents{}, notIgnition(path, data, found, err)
	}
	contents := Contents{Configs: installer.Configs{Default: data, DefaultIs: "an Ignition file"}}
	hasChildren := len(config.Ignition.Config.Merge) > 0 || config.Ignition.Config.Replace.Source != nil
	if !hasChildren && !slices.ContainsFunc(config.Storage.Files, func(f types.File) bool { return f.Path == nodeconfig.Path }) {
		contents.Warnings = []string{path + " does not write " + nodeconfig.Path + ", so a machine will refuse it; list it under butane in the cluster file, and embed that with -f"}
	}
	return contents, nil
}

// readUTF8 heeds a byte order mark, which PowerShell's > adds and Ignition does not take.
func readUTF8(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxIgnition+1))
}

// notIgnition leaves out the validator's messages, which can quote the config.
func notIgnition(path string, data []byte, found report.Report, err error) error {
	if doc, err := yamlfile.Parse(path, data); err == nil {
		switch {
		case doc.Header("variant") != "":
			return invalid.Errorf("%s is a Butane config, which Ignition cannot read; list it under butane in the cluster file and embed that with -f, "+
				"or translate it with `imgctl butane`", path)
		case doc.Kind() == "Cluster":
			return invalid.Errorf("%s is a cluster file; name it with -f, not --ignition", path)
		}
	}
	for _, entry := range found.Entries {
		if entry.Kind.IsFatal() && errors.Is(err, ignerrors.ErrInvalid) && entry.Context.Len() > 0 {
			return invalid.Errorf("%s: Ignition refuses %s; correct it by the spec that ignition.version names", path, yamlfile.Quote(entry.Context.String()))
		}
	}
	return invalid.Errorf("%s is not an Ignition config of a spec from 3.0.0 to %s; check its JSON and ignition.version, or make one with `imgctl ignition`", path, types.MaxVersion)
}
