package bundle

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/progress"
)

func written(t *testing.T, module string) []byte {
	path := filepath.Join(t.TempDir(), "bundle")
	contents := Contents{Blobs: []string{disktest.WriteFile(t, "a", []byte("a package"))}, Modules: map[string]string{module: disktest.WriteFile(t, "b", []byte("a module"))}}
	if err := Write(t.Context(), path, contents, new(progress.Step)); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	return data
}

func TestOnlyAWholeBundleReachesTheCache(t *testing.T) {
	const module = "example.com/m/@v/v1.0.0.zip"
	whole := written(t, module)
	if listing := disktest.Run(t, "tar", "tf", disktest.WriteFile(t, "bundle", whole)); !strings.HasPrefix(listing, "bundle.json\nblobs/") || !strings.HasSuffix(listing, "go/"+module+"\n") {
		t.Errorf("tar lists %s", listing)
	}
	swap := func(old, text string) []byte { return bytes.Replace(whole, []byte(old), []byte(text), 1) }
	for want, data := range map[string][]byte{
		"":                         whole,
		"digest mismatch":          swap("a module", "a virus!"),
		"unexpected EOF":           whole[:bytes.Index(whole, []byte("a module"))+3],
		"breaks off with 1":        whole[:bytes.LastIndex(whole, []byte("go/example"))],
		"not a file that it lists": swap(`"size": 8`, `"size": 7`),
		"leaves the archive's":     written(t, "../../../escaped"),
		"does not start as":        []byte("text"),
		"imgctl that exported it":  swap("imgctl/v1", "imgctl/v2"),
	} {
		store, _ := cache.Open(t.TempDir())
		dir, err := Unpack(t.Context(), store, disktest.WriteFile(t, "bundle", data), new(progress.Step))
		kept, _ := store.Entries()
		if want == "" {
			if got, _ := os.ReadFile(filepath.Join(dir, "go", module)); err != nil || string(got) != "a module" || len(kept) != 1 {
				t.Errorf("the module is %q, error %v", got, err)
			}
		} else if err == nil || !strings.Contains(err.Error(), want) || len(kept) > 0 {
			t.Errorf("got %v, want %q; kept %v", err, want, kept)
		}
	}
}
