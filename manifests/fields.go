package manifests

import (
	"encoding/json"
	"fmt"
)

// fields is a component's config file. Only the pinned program knows every field, so they pass unread.
type fields map[string]json.RawMessage

// mergeFields lays each layer, which must encode as a JSON object, over those before it. Objects
// merge key by key. Anything else replaces what was there, a list or null too.
func mergeFields(layers ...any) (fields, error) {
	merged := fields{}
	for _, layer := range layers {
		data, err := json.Marshal(layer)
		if err != nil {
			return nil, fmt.Errorf("encode a config: %w", err)
		}
		var over fields
		if err := json.Unmarshal(data, &over); err != nil {
			return nil, fmt.Errorf("decode a config: %w", err)
		}
		for key, value := range over {
			if isObject(merged[key]) && isObject(value) {
				inner, err := mergeFields(merged[key], value)
				if err != nil {
					return nil, err
				}
				if value, err = json.Marshal(inner); err != nil {
					return nil, err
				}
			}
			merged[key] = value
		}
	}
	return merged, nil
}

// isObject needs compact JSON, as json.Marshal makes it.
func isObject(value json.RawMessage) bool { return len(value) > 0 && value[0] == '{' }
