package programs

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// KubeletConfig returns the sound fields, each with the JSON type that the kubelet wants.
func (c Checker) KubeletConfig(fields map[string]yamlfile.Value) map[string]json.RawMessage {
	return c.object(c.Field+".config", "", fields)
}

// object takes a struct's fields. field names it in the file, and prefix leads to them in the catalog.
func (c Checker) object(field, prefix string, entries map[string]yamlfile.Value) map[string]json.RawMessage {
	out := map[string]json.RawMessage{}
	for _, key := range sortedKeys(entries) {
		field, path := yamlfile.Child(field, key), prefix+key
		if cure, ok := ownedFields[c.Name].find(path); ok {
			c.Doc.Faultf(field, "%v", owned(cure))
		} else if _, known := c.Accepts.Config[path]; !known || strings.Contains(key, ".") {
			c.Doc.Faultf(field, "%v", c.unknown("field", key, c.fieldsAt(prefix)))
		} else if value := c.value(field, path, entries[key]); value != nil {
			out[key] = value
		}
	}
	return out
}

func (c Checker) fieldsAt(prefix string) (names []string) {
	for _, path := range sortedKeys(c.Accepts.Config) {
		if name, ok := strings.CutPrefix(path, prefix); ok && !strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	return names
}

// value returns nil for no value, and for a faulty one.
func (c Checker) value(field, path string, v yamlfile.Value) json.RawMessage {
	kind, known := c.Accepts.Config[path]
	free := !known || kind == "any"
	switch {
	case v.IsNull():
		return nil
	case kind == "list" || free && v.Items != nil:
		return c.list(field, path+".*", v)
	case kind == "object" && v.Entries != nil:
		return encode(c.object(field, path+".", v.Entries))
	case (kind == "map" || free) && v.Entries != nil:
		out := map[string]json.RawMessage{}
		for _, key := range sortedKeys(v.Entries) {
			if value := c.value(yamlfile.Child(field, key), path+".*", v.Entries[key]); value != nil {
				out[key] = value
			}
		}
		return encode(out)
	case kind == "object" || kind == "map":
		c.Doc.Faultf(field, "expected keys and values; write each as `name: value`")
		return nil
	}
	value, err := scalar(kind, v)
	if err != nil {
		c.Doc.Faultf(field, "%v", err)
	}
	return value
}

func (c Checker) list(field, itemPath string, v yamlfile.Value) json.RawMessage {
	out := []json.RawMessage{}
	add := func(field string, item yamlfile.Value) {
		if item.IsNull() {
			c.Doc.Faultf(field, "the entry is empty; fill it in or remove it")
		} else if value := c.value(field, itemPath, item); value != nil {
			out = append(out, value)
		}
	}
	if v.Items == nil {
		add(field, v)
	}
	for i, item := range v.Items {
		add(yamlfile.Index(field, i), item)
	}
	return encode(out)
}

func scalar(kind string, v yamlfile.Value) (json.RawMessage, error) {
	if v.Text == nil {
		return nil, errors.New("expected a single value; remove the brackets or the lines below it")
	}
	text, err := spell(kind, *v.Text)
	switch {
	case err != nil:
		return nil, err
	case urlLogin.MatchString(text):
		return nil, errLogin
	case kind == "string" || kind == "duration" || kind == "quantity" || !json.Valid([]byte(text)):
		return encode(text), nil
	}
	return json.RawMessage(text), nil
}

func encode[T string | []json.RawMessage | map[string]json.RawMessage](value T) json.RawMessage {
	data, _ := json.Marshal(value) // The parts are valid JSON.
	return data
}

// MergeConfig lays over on base: objects merge, and any other value replaces. Neither is changed.
func MergeConfig(base, over map[string]json.RawMessage) map[string]json.RawMessage {
	if len(over) == 0 {
		return base
	}
	merged := maps.Clone(over)
	for key, value := range base {
		var below, above map[string]json.RawMessage
		if _, replaced := over[key]; !replaced {
			merged[key] = value
		} else if json.Unmarshal(value, &below) == nil && json.Unmarshal(over[key], &above) == nil {
			merged[key] = encode(MergeConfig(below, above))
		}
	}
	return merged
}
