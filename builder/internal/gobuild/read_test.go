package gobuild

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/profiles"
)

func TestAFailedDownloadGivesItsReason(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	store, err := cache.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	tools := Toolchain{cache: store, root: strings.TrimSpace(string(root))}
	tools.env = []string{"GOENV=off", "GOTOOLCHAIN=local", "GOPROXY=off", "GOSUMDB=off", "GOPATH=" + t.TempDir(), "GOCACHE=" + t.TempDir()}
	pin := profiles.Component{Module: "m.example/a", GoMod: []string{"module main", "go 1.26", "require m.example/a v1.0.0"}}
	if _, err := tools.ReadFile(t.Context(), "a", pin, "go.mod"); err == nil || !strings.Contains(err.Error(), "disabled by GOPROXY=off") {
		t.Errorf("got %v", err)
	}
}
