package butane

import (
	"encoding/json"
	"fmt"

	v30 "github.com/coreos/ignition/v2/config/v3_0/types"
	v31 "github.com/coreos/ignition/v2/config/v3_1/types"
	v32 "github.com/coreos/ignition/v2/config/v3_2/types"
	v33 "github.com/coreos/ignition/v2/config/v3_3/types"
	v34 "github.com/coreos/ignition/v2/config/v3_4/types"
	v35 "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"

	"github.com/imgctl/imgctl/internal/ignition"
)

// validators holds Ignition's validator for each spec.
var validators = [...]func([]byte) (report.Report, error){
	validateAs[v30.Config], validateAs[v31.Config], validateAs[v32.Config],
	validateAs[v33.Config], validateAs[v34.Config], validateAs[v35.Config],
}

// encode returns the config as JSON, and records what the validator of its spec finds wrong with it.
func (t *translator) encode(c *config) ([]byte, error) {
	data, err := json.Marshal(c)
	if err == nil {
		data, err = prune(data)
	}
	if err != nil {
		return nil, fmt.Errorf("encode the Ignition config: %w", err)
	}
	found, err := validators[t.release.spec](data)
	if err != nil {
		return nil, fmt.Errorf("read the Ignition config back: %w", err)
	}
	t.record(found)
	return append(data, '\n'), nil
}

func validateAs[Config any](data []byte) (report.Report, error) {
	var c Config
	if err := json.Unmarshal(data, &c); err != nil {
		return report.Report{}, err
	}
	return ignition.Validate(c), nil
}

// prune drops the empty objects that Ignition's types write for every struct that is not set.
// An older spec may not know them, or take them for a setting.
func prune(value json.RawMessage) (json.RawMessage, error) {
	var err error
	switch value[0] {
	case '[':
		var items []json.RawMessage
		if err := json.Unmarshal(value, &items); err != nil {
			return nil, err
		}
		for i := range items {
			if items[i], err = prune(items[i]); err != nil {
				return nil, err
			}
		}
		return json.Marshal(items)
	case '{':
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(value, &fields); err != nil {
			return nil, err
		}
		for key, field := range fields {
			if fields[key], err = prune(field); err != nil {
				return nil, err
			}
			if text := string(fields[key]); text == "{}" || text == "null" {
				delete(fields, key)
			}
		}
		return json.Marshal(fields)
	}
	return value, nil
}
