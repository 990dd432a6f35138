package ignition

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/util"
	"github.com/coreos/vcontext/path"
	"github.com/coreos/vcontext/report"
	"github.com/coreos/vcontext/validate"
)

const tag = "json"

// UnknownKey is the message of the warning about a key that the config's spec lacks.
const UnknownKey = "unknown key"

// Validate applies the rules of a config's spec.
func Validate[Config any](config Config) report.Report {
	found := validate.Validate(config, tag)
	found.Merge(validate.ValidateCustom(config, tag, duplicates))
	return found
}

// duplicates finds the entries in a section's lists that name what an earlier one did. Some lists,
// such as files and links, share their names, and some may repeat themselves.
func duplicates(section reflect.Value, at path.ContextPath) (found report.Report) {
	var mayRepeat map[string]struct{}
	var groups map[string]string
	if rules, ok := section.Interface().(util.IgnoresDups); ok && section.Kind() == reflect.Struct {
		mayRepeat = rules.IgnoreDuplicates()
	}
	if rules, ok := section.Interface().(util.MergesKeys); ok && section.Kind() == reflect.Struct {
		groups = rules.MergedKeys()
	}
	type name struct{ group, key string }
	seen := map[name]bool{}
	for _, list := range validate.GetFields(section) {
		if _, skip := mayRepeat[list.Name]; skip || list.Type.Kind() != reflect.Slice {
			continue
		}
		for i := range list.Value.Len() {
			entry := name{cmp.Or(groups[list.Name], list.Name), util.CallKey(list.Value.Index(i))}
			if seen[entry] {
				found.AddOnError(at.Append(validate.FieldName(list, tag), i), ignerrors.ErrDuplicate)
			}
			seen[entry] = true
		}
	}
	return found
}

// unknownKeys warns of the keys in data, from which config was decoded, that its spec does not have.
func unknownKeys[Config any](config Config, data []byte) (found report.Report) {
	var visit func(value reflect.Value, text json.RawMessage, at path.ContextPath)
	visit = func(value reflect.Value, text json.RawMessage, at path.ContextPath) {
		var items []json.RawMessage
		var keys map[string]json.RawMessage
		switch value = reflect.Indirect(value); {
		case value.Kind() == reflect.Slice && json.Unmarshal(text, &items) == nil:
			for i := range min(len(items), value.Len()) {
				visit(value.Index(i), items[i], at.Append(i))
			}
		case value.Kind() == reflect.Struct && json.Unmarshal(text, &keys) == nil:
			for _, field := range validate.GetFields(value) {
				key := validate.FieldName(field, tag)
				visit(field.Value, keys[key], at.Append(key))
				delete(keys, key)
			}
			for _, key := range slices.Sorted(maps.Keys(keys)) {
				found.AddOnWarn(at.Append(key), errors.New(UnknownKey))
			}
		}
	}
	visit(reflect.ValueOf(config), data, path.New(tag))
	return found
}
