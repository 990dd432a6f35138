package survey

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

func TestOnlyWhatHasFilesIsListed(t *testing.T) {
	s := New(map[string]profiles.Package{"used": {Version: "1", SHA256: "a"}, "spare": {SHA256: "b"}}, func(pin profiles.Package) string { return pin.SHA256 })
	self, err := os.Executable()
	program, programErr := tree.HostFile(self, 0o755)
	files := tree.New()
	if err := errors.Join(err, programErr, files.AddAll(map[string]tree.Node{"/a": {Source: "a"}, "/b": {Source: "a"}, "/go": program, "/text": tree.Text("")}),
		s.AddTree(files, "two"), s.AddTree(files, "one", "two")); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, ingredient := range s.Ingredients() {
		if ingredient.Kind == imagemeta.Package || ingredient.Name == StandardLibrary {
			got = append(got, fmt.Sprint(ingredient.Name, " ", ingredient.Version, ingredient.In))
		}
	}
	if want := []string{"stdlib " + strings.TrimPrefix(runtime.Version(), "go") + "[one two]", "used 1[one two]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDiffShowsDigestsOnlyWhereVersionsTellNothing(t *testing.T) {
	list := func(entries ...string) (found []imagemeta.Ingredient) {
		for _, entry := range entries {
			parts := strings.Split(entry, ":")
			found = append(found, imagemeta.Ingredient{Kind: "k", Name: parts[0], Version: parts[1], SHA256: parts[2]})
		}
		return found
	}
	got := fmt.Sprint(Diff(list("same:1:a", "gone:1:a", "moved:1:a", "up:1:a", "two:1:", "file::a"), list("same:1:a", "new:1:a", "moved:1:b", "up:2:b", "two:1:", "two:2:", "file::b")))
	if want := "[{k file [sha256:a] [sha256:b]} {k gone [1] []} {k moved [1@sha256:a] [1@sha256:b]} {k new [] [1]} {k two [1] [1 2]} {k up [1] [2]}]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestALocksOtherArchitectureIsCompared(t *testing.T) {
	before := profiles.Lock{Go: profiles.Toolchain{Version: "go1.27.3"}}
	after := before
	after.Arches = map[string]profiles.Target{"arm64": {Images: map[string]string{"quay.io/a:1": "sha256:b"}}}
	if got := fmt.Sprint(Diff(OfLock(&before), OfLock(&after))); got != "[{container quay.io/a for arm64 [] [1]}]" {
		t.Errorf("got %s", got)
	}
}
