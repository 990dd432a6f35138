package debian

import (
	"archive/tar"
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/internal/disk/disktest"
)

func TestMembersOfWhatDpkgPacks(t *testing.T) {
	source := t.TempDir()
	check(t, os.Mkdir(filepath.Join(source, "DEBIAN"), 0o755))
	for name, text := range map[string]string{"control": "Package: a\nVersion: 1\nArchitecture: all\n", "postinst": "#!/bin/sh\n"} {
		check(t, os.WriteFile(filepath.Join(source, "DEBIAN", name), []byte(text), 0o755))
	}
	check(t, os.WriteFile(filepath.Join(source, "file"), []byte("content"), 0o644))
	for _, compression := range []string{"none", "gzip", "xz", "zstd"} {
		path := filepath.Join(t.TempDir(), "a.deb")
		disktest.Run(t, "dpkg-deb", "-Z"+compression, "--build", source, path)
		data, err := os.ReadFile(path)
		check(t, err)
		var contents bytes.Buffer
		copyAll := func(archive *tar.Reader) error { _, err := copyFiles(t.Context(), archive, &contents); return err }
		check(t, readMember(bytes.NewReader(data), "data.tar", copyAll))
		check(t, readMember(bytes.NewReader(data), "control.tar", func(archive *tar.Reader) error {
			script, err := readPostinst(archive)
			contents.WriteString(script)
			return err
		}))
		if got := contents.String(); got != "content#!/bin/sh\n" {
			t.Errorf("%s: %q", compression, got)
		}
		wantError(t, readMember(bytes.NewReader(data[:100]), "data.tar", copyAll), "has no data.tar")
		wantError(t, readMember(bytes.NewReader(data[1:]), "data.tar", copyAll), "not a Debian package")
	}
}

func TestParagraphs(t *testing.T) {
	var got []map[string]string
	collect := func(fields map[string]string) { got = append(got, fields) }
	check(t, readParagraphs(strings.NewReader("\n# a: comment\nA: 1:2\r\nB:\n x: y\n# between\n\tz\n \n\nA:last"), collect))
	if want := []map[string]string{{"A": "1:2", "B": "x: y\nz"}, {"A": "last"}}; !slices.EqualFunc(got, want, maps.Equal) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantError(t, readParagraphs(strings.NewReader("A: 1\n<html>"), collect), "line 2")
}
