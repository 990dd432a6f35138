package gobuild

import (
	"strings"
	"testing"
)

func TestOnlyNamedBlankImportsAreOmitted(t *testing.T) {
	const source = "import (\n\t\"m.example/used\"\n\t_ \"m.example/a\"\n\t_ \"m.example/ab\"\n)\n"
	got, err := withoutImports([]byte(source), "m.example", []string{"a"})
	if want := "import (\n\t\"m.example/used\"\n\n\t_ \"m.example/ab\"\n)\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := withoutImports([]byte(source), "m.example", []string{"used"}); err == nil || !strings.Contains(err.Error(), "no blank import of used") {
		t.Errorf("error = %v", err)
	}
}
