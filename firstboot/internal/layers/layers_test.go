package layers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/firstboot/internal/host"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

func id(digit rune) string { return strings.Repeat(string(digit), 64) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRoot names each layer by a digit. A layer's file says where it was put.
func newRoot(t *testing.T, running, kept, idle string) host.Root {
	root := host.Root(t.TempDir())
	for dir, place := range map[string][2]string{imagemeta.LayersDir: {running, "running"}, keptDir: {kept, "kept"}, idleDir: {idle, "idle"}} {
		for _, digit := range place[0] {
			check(t, root.WriteFile(fmt.Sprintf("%s/sha256/%.2s/%[2]s.erofs", dir, id(digit)), []byte(place[1]), 0o644))
		}
	}
	check(t, Link(root))
	return root
}

func wantCache(t *testing.T, root host.Root, want string) {
	t.Helper()
	var got []string
	for _, l := range slices.Sorted(maps.Keys(list(root, cacheDir))) {
		data, err := root.ReadFile(l.in(cacheDir))
		check(t, err)
		got = append(got, fmt.Sprintf("%c:%s", l[len("sha256/")], data))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("the cache has %v, want %s", got, want)
	}
}

func TestLinkPrefersWhatLastsAndDropsTheStale(t *testing.T) {
	root := newRoot(t, "1", "12", "123")
	wantCache(t, root, "1:running 2:kept 3:idle")
	check(t, errors.Join(root.Remove(idleDir, imagemeta.LayersDir), Link(root)))
	wantCache(t, root, "1:kept 2:kept")
}

func TestFreeRunsNothingIfTheRunningSlotHasAll(t *testing.T) {
	root := newRoot(t, "12", "1", "2")
	check(t, Free(t.Context(), root, nil))
	wantCache(t, root, "1:running 2:running")
	if kept := list(root, keptDir); len(kept) > 0 {
		t.Error(kept)
	}
}

func TestFreeKeepsWhatContainersUse(t *testing.T) {
	root := newRoot(t, "1", "56", "1234")
	var images []string
	for image, layer := range map[rune]rune{'a': '1', 'b': '2', 'c': '3', 'd': '4', 'e': '5'} {
		check(t, root.WriteFile(blobsDir+id(image), fmt.Appendf(nil, `{"rootfs": {"diff_ids": ["sha256:%s", "sha256:%s"]}}`, id('1'), id(layer)), 0o644))
		images = append(images, fmt.Sprintf(`{"id": "sha256:%s", "repoDigests": ["%c@digest"]}`, id(image), image))
	}
	var changes []string
	check(t, Free(t.Context(), root, func(_ context.Context, _ string, args ...string) ([]byte, error) {
		switch args[2] {
		case "images":
			return []byte(`{"images": [` + strings.Join(images, ",") + `]}`), nil
		case "ps":
			return []byte(`{"containers": [
				{"id": "on-running", "state": "CONTAINER_RUNNING", "imageRef": "a@digest"},
				{"id": "on-idle", "state": "CONTAINER_RUNNING", "imageId": "sha256:` + id('b') + `"},
				{"id": "exited", "state": "CONTAINER_EXITED", "imageRef": "c@digest"},
				{"id": "on-kept", "state": "CONTAINER_RUNNING", "imageRef": "e@digest"}]}`), nil
		}
		changes = append(changes, strings.Join(args[2:], " "))
		return nil, nil
	}))
	if want := []string{"stop --timeout 30 on-idle", "rmi sha256:" + id('d')}; !slices.Equal(changes, want) {
		t.Errorf("ran %q, want %q", changes, want)
	}
	check(t, errors.Join(root.Remove(idleDir), Link(root)))
	wantCache(t, root, "1:running 2:idle 3:idle 5:kept")
}
