package debian

import (
	"archive/tar"
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/progress"
)

func (a *archive) index() Index {
	a.publish(a.key, unchanged)
	index, err := a.store.ReadIndex(a.t.Context(), a.query(), new(progress.Step))
	check(a.t, err)
	return index
}

func (a *archive) fetch(index Index, names ...string) error {
	return a.store.Fetch(a.t.Context(), index, names, progress.New(nil))
}

func TestIndexTakesTheNewestVersion(t *testing.T) {
	a := newArchive(t)
	a.add(MainArchive, "patched", "1.9", "")
	a.add(SecurityArchive, "patched", "1.10", "")
	a.add(MainArchive, "superseded", "1:1.0", "")
	a.add(SecurityArchive, "superseded", "2.0", "")
	index := a.index()
	for name, want := range map[string]string{"patched": "debian-security 1.10", "superseded": "debian 1:1.0"} {
		if got := index[name].Archive + " " + index[name].Version; got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestUntrustworthyReleasesAreRefused(t *testing.T) {
	const security = "/debian-security/dists/test-security/"
	replace := func(old, text string) func(string) string {
		return func(release string) string { return strings.ReplaceAll(release, old, text) }
	}
	for name, c := range map[string]struct {
		spoil func(*archive)
		want  string
	}{
		"signed by a key that only the mirror vouches for": {func(a *archive) { a.publish(newKey(t), unchanged) }, "bad archive signature"},
		"changed after signing": {func(a *archive) {
			a.publish(a.key, unchanged)
			a.files[security+"InRelease"] = bytes.ReplaceAll(a.files[security+"InRelease"], []byte("2050"), []byte("2051"))
		}, "bad archive signature"},
		"unsigned": {func(a *archive) {
			a.publish(a.key, unchanged)
			a.files[security+"InRelease"] = []byte("Codename: test-security\n")
		}, "not signed"},
		"index swapped": {func(a *archive) {
			a.add(SecurityArchive, "tool", "1", "")
			a.publish(a.key, unchanged)
			a.files[security+"main/binary-amd64/Packages.xz"] = a.xz([]byte("Package: other\n"))
		}, "digest mismatch"},
		"of another suite": {func(a *archive) { a.publish(a.key, replace("Codename: test", "Codename: old")) }, `the suite "old"`},
		"expired":          {func(a *archive) { a.publish(a.key, replace("Sat, 01 Jan 2050", "Wed, 01 Jan 2020")) }, "expired"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newArchive(t)
			c.spoil(a)
			_, err := a.store.ReadIndex(t.Context(), a.query(), new(progress.Step))
			wantError(t, err, c.want, "--mirror")

			lenient := a.query()
			lenient.IgnoreExpiry = true
			if _, err := a.store.ReadIndex(t.Context(), lenient, new(progress.Step)); (err == nil) != (name == "expired") {
				t.Errorf("where apt ignores dates, error = %v", err)
			}
		})
	}
}

func TestAlteredPackageIsRefusedAndNotKept(t *testing.T) {
	a := newArchive(t)
	path := a.add(MainArchive, "tool", "1", "", regular("./a", "a"))
	index := a.index()
	a.files[path][100] ^= 1
	wantError(t, a.fetch(index, "tool"), "tool 1 is not the file that the lock pins", index["tool"].SHA256, "--mirror")
	a.files[path][100] ^= 1
	check(t, a.fetch(index, "tool"))
}

func TestDroppedPackageComesFromTheSnapshot(t *testing.T) {
	a := newArchive(t)
	path := a.add(SecurityArchive, "tool", "1", "", regular("./a", "a"))
	index, deb := a.index(), a.files[path]
	delete(a.files, path)
	wantError(t, a.fetch(index, "tool"), "tool 1 is gone from the mirror", "imgctl lock --update")

	a.files["/snapshot/debian-security/20300304T050607Z/pool/tool_1.deb"] = deb
	check(t, a.fetch(index, "tool"))
}

func TestMirrorWithoutSecurityUpdatesTakesThemFromTheSnapshot(t *testing.T) {
	a := newArchive(t)
	a.add(SecurityArchive, "tool", "1", "")
	a.publish(a.key, func(release string) string { return "Date: Tue, 01 Jan 2030 10:00:00 UTC\n" + release })
	for path, data := range maps.Clone(a.files) {
		if rest, ok := strings.CutPrefix(path, "/debian-security/"); ok {
			delete(a.files, path)
			a.files["/snapshot/debian-security/20300304T050607Z/"+rest] = data
		}
	}
	index, err := a.store.ReadIndex(t.Context(), a.query(), new(progress.Step))
	if date := index["tool"].Date.Format(time.RFC3339); err != nil || date != "2030-01-02T10:00:00Z" {
		t.Errorf("the package is dated %s, error %v", date, err)
	}
}

func TestCachedPackagesNeedNoMirror(t *testing.T) {
	a := newArchive(t)
	a.add(MainArchive, "tool", "1", "", regular("./a", "a"))
	index := a.index()
	check(t, a.fetch(index, "tool"))
	a.requests = nil
	check(t, os.RemoveAll(filepath.Join(a.store.Cache.Dir(), unpackedKind)))
	check(t, a.fetch(index, "tool"))
	if len(a.requests) != 0 {
		t.Errorf("asked again for %v", a.requests)
	}

	check(t, os.RemoveAll(filepath.Join(a.store.Cache.Dir(), unpackedKind)))
	check(t, os.WriteFile(filepath.Join(a.store.Cache.Dir(), cache.BlobKind, index["tool"].SHA256, "data"), []byte("rot"), 0o644))
	check(t, a.fetch(index, "tool"))
	if len(a.requests) != 1 {
		t.Errorf("a damaged download led to the requests %v, want one", a.requests)
	}
}

func TestTreeIsLaidOutAsDpkgWould(t *testing.T) {
	a := newArchive(t)
	a.add(MainArchive, "plain", "1", "update-alternatives --quiet --install /usr/bin/awk awk /usr/bin/plain 5\n",
		entry{header: tar.Header{Name: "./bin/", Typeflag: tar.TypeDir, Mode: 0o755}},
		entry{tar.Header{Name: "./bin/plain", Mode: 0o4755, Gid: 42, Size: 5}, "plain"},
		entry{header: tar.Header{Name: "./bin/twin", Typeflag: tar.TypeLink, Linkname: "./bin/plain"}})
	a.add(MainArchive, "best", "1", "# update-alternatives --install /usr/bin/no no /usr/bin/best 1\n"+
		"update-alternatives \\\n --install /usr/bin/awk awk \"/usr/bin/best\" 10 \\\n --slave /usr/bin/nawk nawk /usr/bin/best\n",
		regular("./usr/bin/best", "best"))
	a.add(MainArchive, "escapes", "1", "", regular("../../outside", "text"))
	if _, err := a.store.Tree(t.Context(), a.index(), []string{"escapes"}); err == nil || !strings.Contains(err.Error(), "leaves the archive's root") {
		t.Errorf("got %v", err)
	}
	files, err := a.store.Tree(t.Context(), a.index(), []string{"best", "plain"})
	check(t, err)
	for name, want := range map[string]string{
		"/usr/bin/plain": "plain", "/bin/twin": "plain", "/usr/bin/awk": "best", "/usr/bin/nawk": "best", "/usr/bin/no": "",
	} {
		if got, _ := files.ReadFile(name); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	if node, _ := files.Stat("/usr/bin/twin"); node.Type != tree.Regular || node.Mode != 0o4755 || node.GID != 42 {
		t.Errorf("the hard link is %+v", node)
	}
}
