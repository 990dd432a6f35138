package cli

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/images"
	"github.com/imgctl/imgctl/internal/yamlfile"
)

// validate keeps its own list of what imgctl writes. This fails when a node gets a file beyond it.
func TestButaneIsRefusedEveryRenderedPath(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../cluster/testdata/every")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("IMGCTL_CACHE", t.TempDir())
	t.Chdir(dir)
	expectExit(t, 0, "validate")

	var paths []string
	for _, node := range []string{"--node tower", "--pool cranes --name w --address 203.0.113.11 --address 2001:db8:4::11"} {
		expectExit(t, 0, "render -o out "+node)
		if err := fs.WalkDir(os.DirFS("out"), ".", func(name string, entry fs.DirEntry, err error) error {
			// The index and the add-ons are not files of a node.
			if err == nil && !entry.IsDir() && strings.Contains(name, "/") && !strings.HasPrefix(name, "addons/") && !slices.Contains(paths, name) {
				paths = append(paths, name)
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Contains(paths, "etc/systemd/system/runtime.slice") {
		t.Fatalf("rendered only %v", paths)
	}

	butane := "variant: fcos\nversion: 1.6.0\nstorage:\n  files:\n"
	for _, name := range paths {
		// The image's own files are the user's to overwrite.
		_, notBaked := fs.Stat(images.Files, "root/"+name)
		butane += fmt.Sprintf("    - {path: %q, overwrite: %t, contents: {inline: x}}\n", "/"+name, notBaked != nil)
	}
	if err := os.WriteFile("site.bu", []byte(butane), 0o600); err != nil {
		t.Fatal(err)
	}
	var stdout, stderr strings.Builder
	Run(t.Context(), []string{"validate", "--json"}, &stdout, &stderr)
	var report struct{ Faults []yamlfile.Fault }
	if err := json.Unmarshal([]byte(stdout.String()), &report); err != nil {
		t.Fatal(err, &stderr)
	}
	for i, name := range paths {
		if !slices.ContainsFunc(report.Faults, func(f yamlfile.Fault) bool { return f.Field == yamlfile.Index("storage.files", i) }) {
			t.Errorf("Butane may write /%s; add it to cluster/internal/provision/paths.go", name)
		}
	}
}
