package state

import (
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
)

func open(t *testing.T, content string) (host.Root, *Store, error) {
	t.Helper()
	root := host.Root(t.TempDir())
	if err := root.WriteFile(Path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	store, err := Open(root)
	return root, store, err
}

func TestANewerReleasesFieldsSurvive(t *testing.T) {
	root, store, err := open(t, `{"apiVersion": "imgctl/v1", "kind": "NodeState", "name": "cp1", "votes": 7}`)
	if err != nil {
		t.Fatal(err)
	}
	if err := store.MarkDone("cilium"); err != nil {
		t.Fatal(err)
	}
	data, _ := root.ReadFile(Path)
	again, err := Open(root)
	if err != nil || !strings.Contains(string(data), `"votes": 7`) || again.Get().Name != "cp1" || !again.Get().IsDone("cilium") {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestDamagedStateIsNotANewMachine(t *testing.T) {
	for _, content := range []string{"", "null", "{}", `{"apiVersion": "imgctl/v1", "ki`, `{"apiVersion": "imgctl/v2", "kind": "NodeState"}`} {
		if _, _, err := open(t, content); err == nil || !strings.Contains(err.Error(), "restore it") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestAChangeThatIsNotOnDiskDoesNotShow(t *testing.T) {
	root := host.Root(t.TempDir())
	store, err := Open(root)
	if err != nil {
		t.Fatal(err)
	}
	if err := root.WriteFile("/var", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := store.MarkDone("cilium"); err == nil || store.Get().IsDone("cilium") {
		t.Errorf("got %v and %+v", err, store.Get())
	}
}
