// Package ignition reads, checks and merges Ignition configs with Ignition's own types and rules.
// Ignition's packages for that also import a fork of encoding/json, which some module proxies do
// not serve, and only for line numbers, which imgctl finds itself.
package ignition

import (
	"github.com/coreos/ignition/v2/config/merge"
	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	v30 "github.com/coreos/ignition/v2/config/v3_0/types"
	to31 "github.com/coreos/ignition/v2/config/v3_1/translate"
	v31 "github.com/coreos/ignition/v2/config/v3_1/types"
	to32 "github.com/coreos/ignition/v2/config/v3_2/translate"
	v32 "github.com/coreos/ignition/v2/config/v3_2/types"
	to33 "github.com/coreos/ignition/v2/config/v3_3/translate"
	v33 "github.com/coreos/ignition/v2/config/v3_3/types"
	to34 "github.com/coreos/ignition/v2/config/v3_4/translate"
	v34 "github.com/coreos/ignition/v2/config/v3_4/types"
	to35 "github.com/coreos/ignition/v2/config/v3_5/translate"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"
)

type reader func(data []byte) (types.Config, report.Report, error)

var readers = map[string]reader{
	v30.MaxVersion.String():   readerOf(from30),
	v31.MaxVersion.String():   readerOf(from31),
	v32.MaxVersion.String():   readerOf(from32),
	v33.MaxVersion.String():   readerOf(from33),
	v34.MaxVersion.String():   readerOf(to35.Translate),
	types.MaxVersion.String(): readerOf(func(c types.Config) types.Config { return c }),
}

func from30(c v30.Config) types.Config { return from31(to31.Translate(c)) }
func from31(c v31.Config) types.Config { return from32(to32.Translate(c)) }
func from32(c v32.Config) types.Config { return from33(to33.Translate(c)) }
func from33(c v33.Config) types.Config { return to35.Translate(to34.Translate(c)) }

// Parse checks a config by the spec that it names, and returns it in the newest. Its errors are
// Ignition's: after ErrInvalid, the report says what is wrong.
func Parse(data []byte) (types.Config, report.Report, error) {
	version, found, err := util.GetConfigVersion(data)
	if err != nil {
		return types.Config{}, found, err
	}
	read, ok := readers[version.String()]
	if !ok {
		return types.Config{}, found, ignerrors.ErrUnknownVersion
	}
	return read(data)
}

func readerOf[Config any](toNewest func(Config) types.Config) reader {
	return func(data []byte) (newest types.Config, found report.Report, err error) {
		var config Config
		if found, err = util.HandleParseErrors(data, &config); err != nil {
			return newest, found, err
		}
		found = Validate(config)
		found.Merge(unknownKeys(config, data))
		if found.IsFatal() {
			return newest, found, ignerrors.ErrInvalid
		}
		return toNewest(config), found, nil
	}
}

// Merge lays child over parent, as Ignition does.
func Merge(parent, child types.Config) types.Config {
	merged, _ := merge.MergeStructTranscribe(parent, child)
	return merged.(types.Config)
}
