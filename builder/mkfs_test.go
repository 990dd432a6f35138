package builder

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/erofs"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/profiles"
)

// lockedMkfs skips the test until a build has put the tools in the cache. `make smoke` runs it after one.
func lockedMkfs(t *testing.T) hosttool.Root {
	shared, err := cache.Open("")
	must(t, err)
	profile, err := profiles.Load("custom-cni")
	must(t, err)
	lock, err := profile.ReadLock()
	must(t, err)
	dir, ok := shared.Lookup("tools-v1", hosttool.Key(lock.Debian.Packages, lock.Debian.Sets[recipe.ToolsSet].Resolved))
	if !ok {
		t.Skip("it needs the locked mkfs.erofs, which any build puts in the cache")
	}
	return hosttool.Root{Dir: dir}
}

// The sizes lie around a block, an extent and a cluster. Noise makes an extent grow as it is compressed.
func TestMkfsKeepsFilesOfEverySizeAndKind(t *testing.T) {
	tools, dir := lockedMkfs(t), t.TempDir()
	files, want := tree.New(), map[string][]byte{}
	noise := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 1, 4096, 4097, 1032192, 1032193, 1044480, 1044481, 3 << 20} {
		for _, noisy := range []int{0, size / 2, size - size/300, size} {
			name, data := fmt.Sprintf("/%d-%d", size, noisy), make([]byte, size)
			_, _ = noise.Read(data[:noisy])
			if _, again := want[name]; !again {
				want[name] = data
				must(t, files.Add(name, tree.File(data, 0o644)))
			}
		}
	}
	filesystem := filepath.Join(dir, "fs")
	must(t, erofs.Maker{Tools: tools}.Make(t.Context(), files, filesystem, io.Discard))
	_, err := tools.Command("/usr/bin/fsck.erofs", "--extract="+dir+"/files", "--no-preserve-owner", filesystem).Run(t.Context())
	must(t, err)
	for name, data := range want {
		if got, err := os.ReadFile(dir + "/files" + name); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s differs; error %v", name, err)
		}
	}
}

func TestMkfsTurnsWhiteoutsIntoThoseOfOverlayfs(t *testing.T) {
	tools, m := lockedMkfs(t), newMirror(t)
	save(t, m.dir+"/app.tar", "app:1", imageOf(t, "amd64", []string{"etc/", "etc/kept", "etc/.wh.gone", "opt/", "opt/.wh..wh..opq"}, nil))
	built, err := m.importWith(m.builder(), m.profile("extends: custom-cni\nimages: app.tar"), tools)
	must(t, err)
	for _, layer := range built.imported[0].Layers {
		_, err := tools.Command("/usr/bin/fsck.erofs", "--extract", layer.Path).Run(t.Context())
		must(t, err)
	}
	layer := built.imported[0].Layers[0].Path
	for path, want := range map[string]string{"/etc/gone": "char dev", "/etc/kept": "Timestamp: 2020-02-0"} {
		if out, err := tools.Command("/usr/bin/dump.erofs", "--path="+path, layer).Run(t.Context()); !strings.Contains(string(out), want) {
			t.Errorf("%s: %s, error %v", path, out, err)
		}
	}
	if data, err := os.ReadFile(layer); !bytes.Contains(data, []byte("overlay.opaque")) || bytes.Contains(data, []byte(".wh.")) {
		t.Errorf("the layer marks no folder as opaque, or holds a whiteout's file; error %v", err)
	}
}
