package tree

import (
	"os"
	"reflect"
	"slices"
	"testing"
)

func TestSplitGivesEachFileToOneSide(t *testing.T) {
	files := sample(t)
	if err := files.Add("/usr/bin", Dir(0o711)); err != nil {
		t.Fatal(err)
	}
	accepted, rest := files.Split(func(node Node) bool { return node.Mode != 0o640 })
	if got, want := accepted.Glob("/*/**"), []string{"/usr", "/usr/bin", "/usr/bin/tool", "/usr/bin/twin"}; !slices.Equal(got, want) {
		t.Errorf("accepted %q, want %q", got, want)
	}
	if got, want := rest.Glob("/*/**"), []string{"/bin", "/etc", "/etc/abs", "/etc/shadow", "/etc/up", "/usr", "/usr/bin"}; !slices.Equal(got, want) {
		t.Errorf("left %q, want %q", got, want)
	}
	if dir, _ := accepted.Stat("/usr/bin"); dir.Mode != 0o711 {
		t.Errorf("the folder has the mode %o", dir.Mode)
	}
}

func TestKeyReadsOnlyWhatMayChange(t *testing.T) {
	files := sample(t)
	tool, _ := files.Stat("/bin/tool")
	key := func(fixed bool) string {
		key, err := files.Key(func(string) bool { return fixed })
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	read, unread := key(false), key(true)
	if err := os.WriteFile(tool.Source, []byte("SHARED"), 0o644); err != nil || key(false) == read || key(true) != unread {
		t.Errorf("after an edit the keys are %s and %s; error %v", key(false), key(true), err)
	}
	seen := map[string]bool{unread: true}
	for i, change := range []func(){func() { tool.Offset++ }, func() { tool.Size-- }, func() { tool.Mode-- }, func() { tool.UID++ }, func() { tool.Source += "2" }} {
		change()
		if err := files.Add("/bin/tool", tool); err != nil || seen[key(true)] {
			t.Errorf("change %d leaves the key; error %v", i, err)
		}
		seen[key(true)] = true
	}
}

func TestPartsBySourceAddUpToTheTree(t *testing.T) {
	files, all := sample(t), New()
	parts := files.BySource()
	if len(parts) != 2 || !slices.Equal(parts[1].Glob("/usr/bin/*"), []string{"/usr/bin/tool", "/usr/bin/twin"}) || parts[0].Size() != 1 {
		t.Fatalf("the parts are %v", parts)
	}
	for _, part := range parts {
		if err := all.Merge(part); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(all, files) {
		t.Errorf("together they are %v", all)
	}
}
