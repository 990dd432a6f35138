package programs

import (
	"encoding/json"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// Unaccepted lists the fields of resolved settings that the program does not take. It needs no Doc.
func (c Checker) Unaccepted(flags nodeconfig.Flags, config map[string]json.RawMessage) (fields []string) {
	for _, name := range sortedKeys(flags.Args) {
		if _, known := c.Accepts.Flags[name]; !known {
			fields = append(fields, yamlfile.Child(c.Field+".args", name))
		}
	}
	fields = append(fields, c.refusedGates(c.Field+".featureGates", flags.FeatureGates)...)
	fields = append(fields, c.refusedGates(c.Field+".config.featureGates", get[map[string]bool](config, "featureGates", nil))...)
	for _, key := range sortedKeys(config) {
		fields = append(fields, c.unknownFields(yamlfile.Child(c.Field+".config", key), key, config[key])...)
	}
	return fields
}

func (c Checker) refusedGates(field string, gates map[string]bool) (fields []string) {
	for _, name := range sortedKeys(gates) {
		if c.gate(name, new(gates[name])) != nil {
			fields = append(fields, yamlfile.Child(field, name))
		}
	}
	return fields
}

// unknownFields takes a value that stands at field in the file, and at path in the catalog.
func (c Checker) unknownFields(field, path string, value json.RawMessage) (fields []string) {
	kind, known := c.Accepts.Config[path]
	_, hasItems := c.Accepts.Config[path+".*"]
	var entries map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case !known:
		return []string{field}
	case kind == "object" && json.Unmarshal(value, &entries) == nil:
		for _, key := range sortedKeys(entries) {
			fields = append(fields, c.unknownFields(yamlfile.Child(field, key), path+"."+key, entries[key])...)
		}
	case hasItems && json.Unmarshal(value, &entries) == nil:
		for _, key := range sortedKeys(entries) {
			fields = append(fields, c.unknownFields(yamlfile.Child(field, key), path+".*", entries[key])...)
		}
	case hasItems && json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			fields = append(fields, c.unknownFields(yamlfile.Index(field, i), path+".*", item)...)
		}
	}
	return fields
}
