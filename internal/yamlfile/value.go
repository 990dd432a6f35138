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
			d.lines[index(field, i)] = item.line
			v.Items[i] = d.value(item, index(field, i))
		}
	case mapping:
		v.Entries = make(map[string]Value, len(n.entries))
		for _, e := range n.entries {
			d.lines[child(field, e.key)] = e.line
			v.Entries[e.key] = d.value(e.value, child(field, e.key))
		}
	}
	return v
}

// Child names the key inside field, as Has and Faultf expect it.
func Child(field, key string) string { return child(field, key) }

// Index names an entry of the list at field.
func Index(field string, i int) string { return index(field, i) }

// Line returns the line of a decoded field, or of the nearest field around it.
func (d *Document) Line(field string) int {
	line, _ := d.place(field)
	return line
}

// ParseBool reads a boolean as Decode does.
func ParseBool(text string) (bool, error) { return parseBool(text) }

// ParseInt reads a whole number as Decode does.
func ParseInt(text string) (int, error) { return parseInt(text) }

// ParseSize reads a size as Decode does.
func ParseSize(text string) (Size, error) { return parseSize(text) }
