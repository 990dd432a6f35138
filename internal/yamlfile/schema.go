package yamlfile

import (
	"encoding/json"
	"reflect"
	"strings"
)

// Schema is a JSON Schema of draft 7, which editors know best.
type Schema struct {
	Dialect           string             `json:"$schema,omitempty"`
	Title             string             `json:"title,omitempty"`
	Description       string             `json:"description,omitempty"`
	Type              []string           `json:"type,omitempty"`
	Enum              []*string          `json:"enum,omitempty"`
	Pattern           string             `json:"pattern,omitempty"`
	AnyOf             []*Schema          `json:"anyOf,omitempty"`
	Items             *Schema            `json:"items,omitempty"`
	Required          []string           `json:"required,omitempty"`
	Properties        map[string]*Schema `json:"properties,omitempty"`
	PatternProperties map[string]*Schema `json:"patternProperties,omitempty"`
	// AdditionalProperties is false for a struct, and the values' schema for a map.
	AdditionalProperties json.RawMessage `json:"additionalProperties,omitempty"`
}

// SchemaOf describes the files that Decode takes for T, in all the spellings that it takes. The tags
// `doc` and `enum`, and the yaml tag's option `required`, add to what the types say.
func SchemaOf[T any](title string) *Schema {
	s := schemaOf(reflect.TypeFor[T]())
	s.Dialect, s.Title, s.Type = "http://json-schema.org/draft-07/schema#", title, []string{"object"}
	s.PatternProperties = map[string]*Schema{"^x-": {Description: "Ignored: a place for anchors."}}
	return s
}

func schemaOf(t reflect.Type) *Schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	_, isScalar := scalarParser(reflect.New(t).Interface())
	switch {
	case t == reflect.TypeFor[Reserved](), t == reflect.TypeFor[Value](), t == reflect.TypeFor[JSON]():
		return &Schema{}
	case t.Kind() == reflect.Bool:
		return &Schema{Type: []string{"boolean", "string", "null"}, Pattern: "^([Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$"}
	case t.Kind() == reflect.Int:
		return &Schema{Type: []string{"integer", "string", "null"}, Pattern: "^[-+]?[0-9]+$"}
	case t.Kind() == reflect.String:
		return &Schema{Type: []string{"string", "number", "boolean", "null"}}
	case isScalar:
		return &Schema{Type: []string{"string", "null"}}
	case t.Kind() == reflect.Slice:
		item := schemaOf(t.Elem())
		return &Schema{AnyOf: []*Schema{{Type: []string{"array"}, Items: item}, item}}
	case t.Kind() == reflect.Map:
		values, _ := json.Marshal(schemaOf(t.Elem())) // A Schema holds nothing that cannot be encoded.
		return &Schema{Type: []string{"object", "null"}, AdditionalProperties: values}
	}
	return structSchema(t)
}

func structSchema(t reflect.Type) *Schema {
	s := &Schema{Type: []string{"object", "null"}, Properties: map[string]*Schema{}, AdditionalProperties: json.RawMessage("false")}
	for _, f := range reflect.VisibleFields(t) {
		key, option, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		if key == "" {
			continue
		}
		property := schemaOf(f.Type)
		property.Description = f.Tag.Get("doc")
		if f.Type == reflect.TypeFor[Reserved]() {
			property.Description = "Setting this is refused: " + f.Tag.Get("why") + "."
		}
		for choice := range strings.FieldsSeq(f.Tag.Get("enum")) {
			property.Enum = append(property.Enum, &choice)
		}
		if option == "required" {
			s.Required = append(s.Required, key)
		} else if property.Enum != nil {
			property.Enum = append(property.Enum, nil)
		}
		s.Properties[key] = property
	}
	return s
}
