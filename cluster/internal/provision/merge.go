package provision

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/imgctl/imgctl/internal/ignition"
)

// Merge lays each source over the one before, and own over them all.
func Merge(sources []*Source, own types.Config) ([]byte, error) {
	// Ignition lays a child over its parent. So where one must be fetched, all that comes before
	// and after it become children too, and own stays on top.
	var children []types.Resource
	var merged types.Config
	flush := func() error {
		data, err := encode(merged)
		children, merged = append(children, Embed(data)), types.Config{}
		return err
	}
	for _, p := range partsOf(sources) {
		if p.remote == nil {
			merged = ignition.Merge(merged, p.config)
			continue
		}
		if err := flush(); err != nil {
			return nil, err
		}
		children = append(children, *p.remote)
	}
	if merged = ignition.Merge(merged, own); children == nil {
		return encode(merged)
	}
	if err := flush(); err != nil {
		return nil, err
	}
	parent := types.Config{Ignition: own.Ignition}
	// Ignition refuses a source that is listed twice. The later one decides the result.
	for i, child := range children {
		if !slices.ContainsFunc(children[i+1:], func(later types.Resource) bool { return later.Key() == child.Key() }) {
			parent.Ignition.Config.Merge = append(parent.Ignition.Config.Merge, child)
		}
	}
	return encode(parent)
}

func partsOf(sources []*Source) (parts []part) {
	for _, s := range sources {
		parts = append(parts, s.parts...)
	}
	return parts
}

// ConflictError means that configs which are valid one by one are not valid together.
type ConflictError struct{ fields []string }

func (e ConflictError) Error() string {
	return fmt.Sprintf("once merged, the butane files are not valid at %s; give each path, unit and disk its settings in one file",
		strings.Join(e.fields, ", "))
}

// InvalidInput marks the error as the user's to fix.
func (ConflictError) InvalidInput() {}

func conflicts(config types.Config) error {
	config.Ignition.Version = types.MaxVersion.String()
	var fields []string
	for _, entry := range ignition.Validate(config).Entries {
		if !entry.Kind.IsFatal() {
			continue
		}
		field := fieldOf(entry)
		for i, file := range config.Storage.Files {
			if strings.HasPrefix(field, fmt.Sprintf("storage.files[%d]", i)) {
				field = "the file " + file.Path
			}
		}
		fields = append(fields, field)
	}
	if fields != nil {
		return ConflictError{fields}
	}
	return nil
}

func encode(config types.Config) ([]byte, error) {
	config.Ignition.Version = types.MaxVersion.String()
	config.Storage.Files = slices.Clone(config.Storage.Files)
	for i := range config.Storage.Files {
		file := &config.Storage.Files[i]
		compress(&file.Contents)
		file.Append = slices.Clone(file.Append)
		for j := range file.Append {
			compress(&file.Append[j])
		}
	}
	if err := conflicts(config); err != nil {
		return nil, err
	}
	data, err := json.Marshal(config)
	if err != nil {
		return nil, fmt.Errorf("encode the Ignition config: %w", err)
	}
	return append(data, '\n'), nil
}
