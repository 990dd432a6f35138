package gobuild

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

func TestKeyCoversWhatChangesAProgram(t *testing.T) {
	type inputs struct {
		component recipe.Component
		pin       profiles.Component
		toolchain profiles.Toolchain
		compilers string
	}
	seen := map[string]string{}
	for name, change := range map[string]func(*inputs){
		"nothing":  func(*inputs) {},
		"tags":     func(in *inputs) { in.component.Tags = []string{"tag"} },
		"stamps":   func(in *inputs) { in.component.Stamps = map[string]string{"main.version": "$version"} },
		"programs": func(in *inputs) { in.component.Programs = map[string]string{"a": "cmd/a"} },
		"main":     func(in *inputs) { in.component.MainSource = []byte("package main") },
		"wrapper": func(in *inputs) {
			in.component.Wrappers, in.component.WrapperSources = map[string][]string{"w": nil}, map[string][]byte{"w": []byte("package main")}
		},
		"files":     func(in *inputs) { in.component.Files = []string{"chart/**"} },
		"go.mod":    func(in *inputs) { in.pin.GoMod = []string{"go 1.26"} },
		"go.sum":    func(in *inputs) { in.pin.GoSum = []string{"a v1 h1:"} },
		"toolchain": func(in *inputs) { in.toolchain.Sums = map[string]string{Host: "h1:"} },
		"compiler":  func(in *inputs) { in.compilers = "newer" },
	} {
		in := inputs{component: recipe.Component{CGO: true}}
		change(&in)
		key := ComponentJob("name", in.component, in.pin).Key(in.toolchain, in.compilers)
		if other, ok := seen[key]; ok {
			t.Errorf("changing %s and changing %s give one key", name, other)
		}
		seen[key] = name
	}
}

func TestAWrapperTakesThePlaceOfProgramsAndKeepsTheirPin(t *testing.T) {
	plain := recipe.Component{Module: "m.example", Programs: map[string]string{"a": "cmd/a", "b": "cmd/b", "c": "cmd/c"}}
	wrapped := plain
	wrapped.Wrappers, wrapped.WrapperSources = map[string][]string{"ab": {"a", "b"}}, map[string][]byte{"ab": []byte("package main")}
	job := ComponentJob("name", wrapped, profiles.Component{})
	if len(job.packages) != 2 || job.packages["c"] != "m.example/cmd/c" || string(job.workspace[job.packages["ab"]]) != "package main" {
		t.Errorf("it compiles %v", job.packages)
	}
	before, beforeErr := Imports(plain)
	after, afterErr := Imports(wrapped)
	if err := errors.Join(beforeErr, afterErr); err != nil || before != after {
		t.Errorf("a lock would be stale; error %v", err)
	}
}

func TestTestsAreNoPartOfTheSource(t *testing.T) {
	job, err := SourceJob("a", fstest.MapFS{"cmd/a/main.go": {}, "cmd/a/main_test.go": {}, "cmd/a/testdata/x": {}})
	if _, ok := job.workspace["cmd/a/main.go"]; err != nil || !ok || len(job.workspace) != 1 {
		t.Errorf("the workspace is %v, error %v", job.workspace, err)
	}
}

func TestOnlyPassingFailuresAreRetriedAndEachHasACure(t *testing.T) {
	for _, c := range []struct {
		output, cure string
		tries        int
	}{
		{"verifying a@v1: checksum mismatch", "Restore the lock", 1},
		{"missing go.sum entry for module", "imgctl lock --update", 1},
		{"reading https://proxy.example/a/@v/v1.zip: 404 Not Found", "does not serve that version", 1},
		{"reading https://proxy.example/a/@v/v1.zip: 502 Bad Gateway", "Check the network", 2},
	} {
		tries, failure := 0, errors.New(c.output)
		_ = retry(t.Context(), func() error {
			if tries++; tries > 1 {
				return nil
			}
			return failure
		})
		if tries != c.tries || !strings.Contains(explain(failure).Error(), c.cure) {
			t.Errorf("%d tries, then %v", tries, explain(failure))
		}
	}
}
