package kmod

import (
	"maps"
	"slices"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/tree"
)

func TestClosureFollowsDependenciesAndAliases(t *testing.T) {
	root, dir := tree.New(), Dir("6.1")
	err := root.AddAll(map[string]tree.Node{
		dir + "/modules.builtin": tree.Text("kernel/built-in.ko\n"),
		dir + "/modules.dep":     tree.Text("kernel/vfio-pci.ko.xz: kernel/vfio.ko.xz\nkernel/vfio.ko.xz:\nkernel/crc32c-intel.ko.xz:\nkernel/other.ko.xz:\n"),
		dir + "/modules.softdep": tree.Text("# comment\nsoftdep vfio pre: crc32c\n"),
		dir + "/modules.alias":   tree.Text("alias crc32c crc32c_intel\n"),
	})
	if err != nil {
		t.Fatal(err)
	}
	index, err := ReadIndex(root, "6.1")
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Sorted(maps.Keys(index.Closure([]string{"vfio_pci", "built_in"})))
	if want := []string{dir + "/kernel/crc32c-intel.ko.xz", dir + "/kernel/vfio-pci.ko.xz", dir + "/kernel/vfio.ko.xz"}; !slices.Equal(got, want) {
		t.Errorf("closure = %v, want %v", got, want)
	}
	for name, want := range map[string]bool{"vfio-pci": true, "built_in": true, "crc32c": true, "vfio_pcie": false} {
		if index.Has(name) != want {
			t.Errorf("Has(%s) = %v", name, !want)
		}
	}
}
