package cluster

import (
	"flag"
	"fmt"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/imgctl/imgctl/internal/nodeconfig"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

const (
	referencePage  = "../docs/cluster-file.md"
	referenceStart = "<!-- Generated from the types by `make docs`. -->\n"
	referenceEnd   = "<!-- The end of what is generated. -->\n"
)

var update = flag.Bool("update", false, "write the keys' table in "+referencePage)

var typeNames = map[reflect.Type]string{
	reflect.TypeFor[string]():                  "text",
	reflect.TypeFor[bool]():                    "boolean",
	reflect.TypeFor[int]():                     "number",
	reflect.TypeFor[netip.Prefix]():            "CIDR",
	reflect.TypeFor[nodeconfig.AddressRange](): "range",
	reflect.TypeFor[yamlfile.Size]():           "size",
	reflect.TypeFor[yamlfile.Value]():          "value",
	reflect.TypeFor[yamlfile.JSON]():           "value",
}

// reference writes a row for each key. A struct that comes again is only pointed at.
type reference struct {
	t    *testing.T
	rows strings.Builder
	seen map[reflect.Type]string
}

// shape names a type, and returns any struct in it with what leads there.
func shape(t reflect.Type) (name, suffix string, inner reflect.Type) {
	if name, ok := typeNames[t]; ok {
		return name, "", nil
	}
	if t.Kind() == reflect.Struct {
		return "", "", t
	}
	name, suffix, inner = shape(t.Elem())
	switch t.Kind() {
	case reflect.Slice:
		return strings.TrimSuffix("list of "+name, " of "), "[]" + suffix, inner
	case reflect.Map:
		return strings.TrimSuffix("map of "+name, " of "), ".NAME" + suffix, inner
	}
	return name, suffix, inner
}

func keysOf(t reflect.Type) (keys []string) {
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
			keys = append(keys, "`"+key+"`")
		}
	}
	return keys
}

func (r *reference) addStruct(prefix string, t reflect.Type) {
	if first, ok := r.seen[t]; ok {
		where := "at the top"
		if first != "" {
			where = "under `" + strings.TrimSuffix(first, ".") + "`"
		}
		fmt.Fprintf(&r.rows, "| `%s…` | | | %s, as %s |\n", prefix, strings.Join(keysOf(t), ", "), where)
		return
	}
	r.seen[t] = prefix
	for field := range t.Fields() {
		switch {
		case field.Anonymous:
			r.addStruct(prefix, field.Type)
		case field.Type != reflect.TypeFor[reserved]():
			r.addField(prefix, field)
		}
	}
}

func (r *reference) addField(prefix string, field reflect.StructField) {
	key, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	name, suffix, inner := shape(field.Type)
	if choices := strings.Fields(field.Tag.Get("enum")); len(choices) > 0 {
		name = "`" + strings.Join(choices, "`, `") + "`"
	}
	meaning, byDefault, _ := strings.Cut(field.Tag.Get("doc"), "Default: ")
	if meaning == "" {
		r.t.Errorf("%s%s: its doc tag does not say what it means", prefix, key)
	}
	if option == "required" {
		byDefault = option
	}
	plain := strings.NewReplacer("_", `\_`)
	fmt.Fprintf(&r.rows, "| `%s%s` | %s | %s | %s |\n", prefix, key, name, strings.TrimSuffix(byDefault, "."), plain.Replace(strings.TrimRight(meaning, ". ")))
	if inner != nil {
		r.addStruct(prefix+key+suffix+".", inner)
	}
}

func TestReferenceFollowsTheTypes(t *testing.T) {
	r := reference{t: t, seen: map[reflect.Type]string{}}
	r.rows.WriteString(referenceStart + "\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n")
	r.addStruct("", reflect.TypeFor[file]())
	page := contents(t, referencePage)
	before, _, _ := strings.Cut(page, referenceStart)
	_, after, ok := strings.Cut(page, referenceEnd)
	if !ok {
		t.Fatalf("%s lacks the line %s", referencePage, referenceEnd)
	}
	switch want := before + r.rows.String() + "\n" + referenceEnd + after; {
	case *update:
		if err := os.WriteFile(referencePage, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	case page != want:
		t.Errorf("run `make docs`:\n%s", udiff.Unified(referencePage, "the types", page, want))
	}
}
