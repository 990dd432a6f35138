// Package yamlfile is the strict loader for the YAML files that users write. It takes files as
// editors save them, and reports every fault at once, each with its file, line, field and fix.
package yamlfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"strings"
)

// Limits on a file. They keep a mistake, such as naming a disk image, from taking long.
const (
	maxSize  = 1 << 20
	maxDepth = 32
	// maxEntries counts keys and list entries as they are written.
	maxEntries = 20_000
	// maxValues counts the values behind an alias each time that it is used.
	maxValues = 50_000
	// maxText likewise counts the bytes of keys and values.
	maxText = 4 * maxSize
)

// Document is a parsed file, and the faults found in it so far.
type Document struct {
	name   string
	root   *node
	lines  map[string]int
	faults []Fault
	// unread holds the fields that Decode could not fill.
	unread map[string]bool
	// warnings do not make the file invalid.
	warnings []Fault
	// foreignKey is set by DecodeForeign.
	foreignKey func(reflect.StructField) string
}

// Read parses the file at path. If the file cannot be opened, the error wraps the reason.
func Read(path string) (*Document, error) {
	data, err := readLimited(path)
	if err == nil {
		return Parse(path, data)
	}
	problem := err.Error()
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		problem = pathErr.Err.Error()
	}
	fault := Fault{File: path, Problem: problem + "; name a YAML file that you can read"}
	return nil, &Error{Faults: []Fault{fault}, cause: err}
}

// ReadText returns a text file as UTF-8 with Unix line ends, however an editor saved it.
// Its errors never quote the file.
func ReadText(path string) (string, error) {
	data, err := readLimited(path)
	if err != nil {
		return "", err
	}
	d := Document{name: path}
	text, _ := d.toText(data)
	return text, d.Err()
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxSize+1))
}

// Parse parses data, and calls it name in messages. It fails only if there is nothing to decode;
// lesser faults wait for Err.
func Parse(name string, data []byte) (*Document, error) {
	d := &Document{name: name, lines: map[string]int{}, unread: map[string]bool{}}
	if text, ok := d.toText(data); ok {
		d.root = d.parse(text)
	}
	if d.root == nil {
		return nil, d.Err()
	}
	return d, nil
}

// Kind returns the file's kind, or nothing if it names none.
func (d *Document) Kind() string { return d.Header("kind") }

// Header returns the value of a top-level key before Decode, to tell which format the file has.
func (d *Document) Header(key string) string {
	for _, e := range d.root.entries {
		if e.key == key {
			d.lines[key] = e.line
			return strings.TrimSpace(e.value.text)
		}
	}
	return ""
}

// Expect checks the file's apiVersion and kind. It reports false if they name another format,
// whose other keys are not worth a list of faults.
func (d *Document) Expect(apiVersion, kind string) bool {
	ok := true
	for _, want := range [][2]string{{"apiVersion", apiVersion}, {"kind", kind}} {
		key, value := want[0], want[1]
		switch got := d.Header(key); got {
		case value:
		case "":
			d.Faultf(key, "missing; add the line `%s: %s`", key, value)
		default:
			d.Faultf(key, "is %s, but a file with `%s: %s` is needed here", Quote(got), key, value)
			ok = false
		}
	}
	return ok
}

// Decode fills the struct that into points to, by its fields' yaml tags. Fields may be strings,
// booleans, ints, netip.Prefix, Mode, Size, Reserved, Value, JSON and any encoding.TextUnmarshaler, and
// structs, slices, maps and pointers of those.
// A key that is absent or has no value leaves its field as it was.
func (d *Document) Decode(into any) {
	d.decode(d.root, reflect.ValueOf(into).Elem(), "")
}

// Has reports whether the decoded file has the field, such as files[0].path.
func (d *Document) Has(field string) bool {
	_, ok := d.lines[field]
	return ok
}
