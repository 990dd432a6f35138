package butane

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/vincent-petithory/dataurl"

	"github.com/imgctl/imgctl/internal/ignition"
)

// maxNesting bounds configs within configs: gzip data can hold itself.
const maxNesting = 10

var variantKey = regexp.MustCompile(`(?m)(^\x{FEFF}?|[{,]\s*)["']?variant["']?\s*:`)

// embedChild embeds a config to merge or replace. Ignition would find its faults only at boot.
func (t *translator) embedChild(field string, r *resource) {
	// Taken first, because embed may compress.
	gzipped := r.Compression != nil && *r.Compression == "gzip"
	data, ok := t.embed(field, r)
	if !ok {
		return
	}
	switch err := t.checkChild(data, gzipped, 1); {
	case errors.Is(err, ignerrors.ErrUnknownVersion):
		t.doc.Warnf(field, "%v", err)
	case err != nil:
		t.doc.Faultf(field, "%v", err)
	}
}

// checkChild never passes on the parser's messages, which can quote the config.
func (t *translator) checkChild(data []byte, gzipped bool, depth int) error {
	if gzipped {
		var err error
		if data, err = decompress(data, maxEmbedded-t.unpacked+1); err != nil {
			return errors.New("the config's gzip data is damaged; compress it again")
		}
		t.unpacked += int64(len(data))
	}
	if t.unpacked > maxEmbedded || depth > maxNesting {
		return fmt.Errorf("embedded configs exceed %d MiB or %d levels; merge them by URL", maxEmbedded>>20, maxNesting)
	}
	child, report, err := ignition.Parse(data)
	switch {
	case err == nil:
	case errors.Is(err, ignerrors.ErrUnknownVersion):
		return fmt.Errorf("%w, so the config was not checked; use an Ignition spec from 3.0.0 to %s", err, types.MaxVersion)
	case variantKey.Match(data):
		return errors.New("holds a Butane config, which Ignition cannot read; translate that with `imgctl butane`, and embed the result")
	case !json.Valid(data):
		return errors.New("the config is not JSON; embed an Ignition config, in UTF-8 without a byte order mark")
	default:
		return fmt.Errorf("not a valid Ignition config; check its %s", firstFault(report))
	}
	for _, r := range append(child.Ignition.Config.Merge, child.Ignition.Config.Replace) {
		if !isDataURL(r.Source) {
			continue
		}
		parsed, err := dataurl.DecodeString(*r.Source)
		if err != nil {
			return errors.New("the config has a source that is not a valid data URL; percent-encode the data")
		}
		if err := t.checkChild(parsed.Data, r.Compression != nil && *r.Compression == "gzip", depth+1); err != nil {
			return err
		}
	}
	return nil
}
