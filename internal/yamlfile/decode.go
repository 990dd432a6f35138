package yamlfile

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Unsupported is how every message says that a valid setting cannot be honoured.
const Unsupported = "not supported by this release"

// Reserved is the type of a key that belongs to the format but that nothing acts on. It is refused
// if it asks for anything: unless it is empty, or says what happens anyway, which the field's
// `only` tag names.
type Reserved struct{}

func (d *Document) decode(n *node, into reflect.Value, field string) {
	if n.kind == null {
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	parse, isScalar := scalarParser(into.Addr().Interface())
	switch {
	case isScalar && n.kind != scalar:
		d.reject(field, "expected %s, found %s", scalar, n.kind)
	case isScalar:
		if err := parse(strings.TrimSpace(n.text)); err != nil {
			d.reject(field, "%v", err)
		}
	case into.Kind() == reflect.Slice:
		d.decodeList(n, into, field)
	default:
		d.decodeStruct(n, into, field)
	}
}

func (d *Document) decodeList(n *node, into reflect.Value, field string) {
	items := n.asList()
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		d.lines[index(field, i)] = item.line
		if item.kind == null {
			d.reject(index(field, i), "the entry is empty; fill it in or remove it")
		}
		d.decode(item, into.Index(i), index(field, i))
	}
}

func (d *Document) decodeStruct(n *node, into reflect.Value, field string) {
	fields := reflect.VisibleFields(into.Type())
	fields = slices.DeleteFunc(fields, func(f reflect.StructField) bool { return f.Tag.Get("yaml") == "" })
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i], _, _ = strings.Cut(f.Tag.Get("yaml"), ",")
	}
	if n.kind != mapping {
		d.reject(field, "expected %s, found %s; write `key: value` with the keys %s", mapping, n.kind, strings.Join(keys, ", "))
		return
	}
	for _, e := range n.entries {
		name := child(field, e.key)
		d.lines[name] = e.line
		switch i := slices.Index(keys, e.key); {
		case i < 0:
			d.unknownKey(field, e.key, keys)
		case fields[i].Type == reflect.TypeFor[Reserved]():
			d.reserved(e.value, name, fields[i].Tag.Get("only"))
		default:
			d.decode(e.value, into.FieldByIndex(fields[i].Index), name)
		}
	}
}

func (d *Document) unknownKey(field, key string, known []string) {
	if field == "" && strings.HasPrefix(key, "x-") {
		return // a place for anchors, as in Compose files
	}
	meant, ok := Closest(key, known)
	if !ok {
		d.reject(child(field, key), "unknown key; check its indentation, or use one of %s", strings.Join(known, ", "))
		return
	}
	d.reject(child(field, key), "unknown key; did you mean %s?", meant)
	if !d.Has(child(field, meant)) {
		// That the key it stands for is missing would be no news.
		d.unread[child(field, meant)] = true
	}
}

func (d *Document) reserved(n *node, field, only string) {
	text := strings.TrimSpace(n.text)
	if truth, ok := booleans[strings.ToLower(text)]; ok && only == strconv.FormatBool(truth) {
		return
	}
	switch {
	case text == "" && len(n.items) == 0 && len(n.entries) == 0:
	case only == "":
		d.reject(field, "%s; remove it", Unsupported)
	case text != only:
		d.reject(field, "any value but %s is %s; remove it", only, Unsupported)
	}
}

func (d *Document) reject(field, format string, args ...any) {
	d.faultAt(d.lines[field], field, format, args...)
	d.unread[field] = true
}
