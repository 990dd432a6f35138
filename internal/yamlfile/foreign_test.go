package yamlfile

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

type foreign struct {
	Text  string
	Count *int
	Disk  Reserved `why:"there is no disk"`
}

func decodeForeign(t *testing.T, text string) (*Document, foreign) {
	t.Helper()
	doc, err := ParseReader("f.yaml", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var into foreign
	doc.DecodeForeign(&into, func(f reflect.StructField) string { return strings.ToLower(f.Name) })
	return doc, into
}

func TestForeignKeepsTextAndWarnsOfUnknownKeys(t *testing.T) {
	doc, got := decodeForeign(t, "text: |\n  a\ncount: '-12'\ncuont: 1\n")
	if got.Text != "a\n" || *got.Count != -12 || doc.Err() != nil {
		t.Errorf("got %+v, %v", got, doc.Err())
	}
	if fields := doc.Fields(); !slices.Equal(fields, []string{"count", "cuont", "text"}) {
		t.Errorf("fields are %v", fields)
	}
	const want = "f.yaml:4: cuont: unknown key, which has no effect; did you mean count?"
	if warnings := doc.Warnings(); len(warnings) != 1 || warnings[0].String() != want {
		t.Errorf("warnings are %v", warnings)
	}
	doc.FailOnWarnings()
	if err := doc.Err(); err == nil || err.Error() != want || len(doc.Warnings()) > 0 {
		t.Errorf("got %v, and the warnings %v", err, doc.Warnings())
	}
}

func TestForeignFaults(t *testing.T) {
	for text, want := range map[string]string{
		"count: 010":   "a leading zero could mean octal",
		"count: 5GiB":  "must be a whole number",
		"text: [a]":    "expected a single value",
		"disk: {a: b}": "disk: there is no disk; remove it",
	} {
		if doc, _ := decodeForeign(t, text); doc.Err() == nil || !strings.Contains(doc.Err().Error(), want) {
			t.Errorf("%s: got %v, want %s", text, doc.Err(), want)
		}
	}
}
