package yamlfile

import (
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
)

// ParseReader is Parse for a stream, of which it reads no more than a file may hold.
func ParseReader(name string, r io.Reader) (*Document, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if err != nil {
		fault := Fault{File: name, Problem: fmt.Sprintf("%v; name a YAML file that you can read", err)}
		return nil, &Error{Faults: []Fault{fault}, cause: err}
	}
	return Parse(name, data)
}

// DecodeForeign is Decode for a format that another project defines, on that project's types.
// keyOf gives a field's key, or nothing if it has none. Strings keep the white space around them,
// and an unknown key is only a warning, since the format's own tools let it pass.
func (d *Document) DecodeForeign(into any, keyOf func(reflect.StructField) string) {
	d.foreignKey = keyOf
	d.Decode(into)
}

// Fields lists all that Has reports, each field before those inside it.
func (d *Document) Fields() []string { return slices.Sorted(maps.Keys(d.lines)) }

// Rejectf is Faultf for a field that cannot be used at all: later faults in it are dropped.
func (d *Document) Rejectf(field, format string, args ...any) {
	d.Faultf(field, format, args...)
	d.unread[field] = true
}

// Warnf is Faultf for what is allowed, but probably not meant. Err leaves it out.
func (d *Document) Warnf(field, format string, args ...any) {
	if line, ok := d.place(field); ok {
		d.warnings = append(d.warnings, Fault{File: d.name, Line: line, Field: field, Problem: fmt.Sprintf(format, args...)})
	}
}

// FailOnWarnings turns the warnings so far into faults.
func (d *Document) FailOnWarnings() { d.faults, d.warnings = append(d.faults, d.warnings...), nil }

// Warnings returns what Warnf recorded, in the order of the lines.
func (d *Document) Warnings() []Fault {
	return slices.SortedStableFunc(slices.Values(d.warnings), func(a, b Fault) int { return a.Line - b.Line })
}
