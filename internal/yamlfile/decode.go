package yamlfile

import (
	"reflect"
	"slices"
	"strings"
)

// Reserved is the type of a key that belongs to the format but that nothing acts on. It is refused
// unless it is empty, with the field's `why` tag as the cause.
type Reserved struct{}

func (d *Document) decode(n *node, into reflect.Value, field string) {
	if free, ok := into.Addr().Interface().(*JSON); ok {
		d.value(n, field) // It records the lines.
		*free = JSON(toJSON(n))
		return
	}
	if n.kind == null {
		return
	}
	if value, ok := into.Addr().Interface().(*Value); ok {
		*value = d.value(n, field)
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	parse, isScalar := scalarParser(into.Addr().Interface())
	verbatim := d.foreignKey != nil && into.Kind() == reflect.String
	switch {
	case (isScalar || verbatim) && n.kind != scalar:
		d.reject(field, "expected %s, found %s", scalar, n.kind)
	case verbatim:
		into.SetString(n.text)
	case isScalar:
		if err := parse(strings.TrimSpace(n.text)); err != nil {
			d.reject(field, "%v", err)
		}
	case into.Kind() == reflect.Slice:
		d.decodeList(n, into, field)
	case into.Kind() == reflect.Map:
		d.decodeMap(n, into, field)
	default:
		d.decodeStruct(n, into, field)
	}
}

func (d *Document) decodeList(n *node, into reflect.Value, field string) {
	items := n.asList()
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		d.lines[Index(field, i)] = item.line
		if item.kind == null {
			d.reject(Index(field, i), "the entry is empty; fill it in or remove it")
		}
		d.decode(item, into.Index(i), Index(field, i))
	}
}

// decodeMap keeps a key that has no value, with the zero value.
func (d *Document) decodeMap(n *node, into reflect.Value, field string) {
	if n.kind != mapping {
		d.reject(field, "expected %s, found %s; write each as `name: value`, with no dash before it", mapping, n.kind)
		return
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(n.entries)))
	for _, e := range n.entries {
		name := Child(field, e.key)
		d.lines[name] = e.line
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(e.value, value, name)
		into.SetMapIndex(reflect.ValueOf(e.key), value)
	}
}

func (d *Document) decodeStruct(n *node, into reflect.Value, field string) {
	fields := reflect.VisibleFields(into.Type())
	fields = slices.DeleteFunc(fields, func(f reflect.StructField) bool { return d.keyOf(f) == "" })
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = d.keyOf(f)
	}
	if n.kind != mapping {
		d.reject(field, "expected %s, found %s; write `key: value` with the keys %s", mapping, n.kind, strings.Join(keys, ", "))
		return
	}
	for _, e := range n.entries {
		name := Child(field, e.key)
		d.lines[name] = e.line
		switch i := slices.Index(keys, e.key); {
		case i < 0:
			d.unknownKey(field, e.key, keys)
		case fields[i].Type == reflect.TypeFor[Reserved]():
			d.reserved(e.value, name, fields[i].Tag)
		default:
			d.decode(e.value, into.FieldByIndex(fields[i].Index), name)
		}
	}
}

func (d *Document) keyOf(f reflect.StructField) string {
	if d.foreignKey != nil {
		return d.foreignKey(f)
	}
	key, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
	return key
}

func (d *Document) unknownKey(field, key string, known []string) {
	if field == "" && strings.HasPrefix(key, "x-") {
		return // a place for anchors, as in Compose files
	}
	cure := "check its indentation, or use one of " + strings.Join(known, ", ")
	meant, ok := Closest(key, known)
	if ok {
		cure = "did you mean " + meant + "?"
	}
	if d.foreignKey != nil {
		d.Warnf(Child(field, key), "unknown key, which has no effect; %s", cure)
		return
	}
	d.reject(Child(field, key), "unknown key; %s", cure)
	if ok && !d.Has(Child(field, meant)) {
		// That the key it stands for is missing would be no news.
		d.unread[Child(field, meant)] = true
	}
}

func (d *Document) reserved(n *node, field string, tag reflect.StructTag) {
	if strings.TrimSpace(n.text) != "" || len(n.items)+len(n.entries) > 0 {
		d.reject(field, "%s; remove it", tag.Get("why"))
	}
}

func (d *Document) reject(field, format string, args ...any) {
	d.faultAt(d.lines[field], field, format, args...)
	d.unread[field] = true
}
