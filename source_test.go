package imgctl

import (
	"io/fs"
	"os/exec"
	"strings"
	"testing"
)

func TestSourceHoldsEveryPackageOfFirstbootd(t *testing.T) {
	const template = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}{{range .EmbedFiles}}{{$.ImportPath}}/{{.}} {{end}}{{end}}`
	out, err := exec.Command("go", "list", "-deps", "-f", template, "./cmd/firstbootd").Output()
	if err != nil || !strings.Contains(string(out), "cmd/firstbootd/main.go") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for file := range strings.FieldsSeq(string(out)) {
		if _, err := fs.Stat(FirstbootdSource, strings.TrimPrefix(file, "github.com/imgctl/imgctl/")); err != nil {
			t.Errorf("add it to the go:embed lines: %v", err)
		}
	}
}
