package yamlfile

import "strings"

// Value is a part of a file whose type only its reader knows. Of Text, Items and Entries, one is
// set, or none for a key without a value.
type Value struct {
	Text    *string
	Items   []Value
	Entries map[string]Value
}

// IsNull reports whether the key has no value.
func (v Value) IsNull() bool { return v.Text == nil && v.Items == nil && v.Entries == nil }

func (d *Document) value(n *node, field string) Value {
	var v Value
	switch n.kind {
	case scalar:
		v.Text = new(strings.TrimSpace(n.text))
	case sequence:
		v.Items = make([]Value, len(n.items))
		for i, item := range n.items {
			d.lines[Index(field, i)] = item.line
			v.Items[i] = d.value(item, Index(field, i))
		}
	case mapping:
		v.Entries = make(map[string]Value, len(n.entries))
		for _, e := range n.entries {
			d.lines[Child(field, e.key)] = e.line
			v.Entries[e.key] = d.value(e.value, Child(field, e.key))
		}
	}
	return v
}

// Line returns the line of a decoded field, or of the nearest field around it.
func (d *Document) Line(field string) int {
	line, _ := d.place(field)
	return line
}
