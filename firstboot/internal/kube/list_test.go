package kube

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestListIsReadWholeOrFails(t *testing.T) {
	const list = `{"kind": "List", "metadata": {"items": [1]}, "items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}], "after": {}}`
	read := func(text string) (names string, err error) {
		err = decodeList(json.NewDecoder(strings.NewReader(text)), func(o Object) { names += o.Metadata.Name })
		return names, err
	}
	for text, want := range map[string]string{list: "ab", `{"items": null}`: "", `{"items": []}`: ""} {
		if got, err := read(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
	for end := range len(list) {
		if _, err := read(list[:end]); err == nil {
			t.Errorf("took %q for a whole list", list[:end])
		}
	}
}
