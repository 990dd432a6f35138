//go:build e2e

package test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

// checkCatalog compares what the lock says of an image with the image, whose root is extracted.
func checkCatalog(t *testing.T, image imagemeta.Image, root string) {
	profile, err := profiles.Load(profileName)
	must(t, err)
	lock, err := profile.ReadLock()
	must(t, err)

	etc := map[string]string{}
	must(t, filepath.WalkDir(root+"/etc", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root+"/etc" {
			etc[strings.TrimPrefix(path, root)] = map[fs.FileMode]string{0: "file", fs.ModeDir: "dir", fs.ModeSymlink: "link"}[entry.Type()]
		}
		return err
	}))
	if !maps.Equal(etc, lock.Catalog.Etc) {
		t.Errorf("/etc holds %v, and the catalog lists %v", etc, lock.Catalog.Etc)
	}
	for file, listed := range map[string]map[string]int{"/etc/passwd": lock.Catalog.Users, "/etc/group": lock.Catalog.Groups} {
		data, err := os.ReadFile(root + file)
		must(t, err)
		for name, id := range listed {
			if !strings.Contains("\n"+string(data), fmt.Sprintf("\n%s:x:%d:", name, id)) {
				t.Errorf("%s lacks %s with the ID %d", file, name, id)
			}
		}
		if lines := strings.Count(string(data), "\n"); lines != len(listed) {
			t.Errorf("%s has %d lines, and the catalog lists %d names", file, lines, len(listed))
		}
	}
	var units []string
	for _, dir := range []string{"/etc/systemd/system", "/usr/lib/systemd/system"} {
		entries, err := os.ReadDir(root + dir)
		must(t, err)
		for _, entry := range entries {
			if !entry.IsDir() {
				units = append(units, entry.Name())
			}
		}
	}
	if slices.Sort(units); !slices.Equal(slices.Compact(units), lock.Catalog.Units) {
		t.Errorf("the units are %v, and the catalog lists %v", units, lock.Catalog.Units)
	}

	described, err := builder.Describe(profile)
	must(t, err)
	if !maps.Equal(described.Versions, image.Versions) {
		t.Errorf("the versions are %v, and the lock gives %v", image.Versions, described.Versions)
	}
	for name, container := range image.Containers {
		if got := described.Containers[name].Reference(); got != regexp.MustCompile(`[0-9a-f]{12}$`).ReplaceAllString(container.Reference(), "unbuilt") {
			t.Errorf("%s is described as %s", container.Reference(), got)
		}
	}
}
