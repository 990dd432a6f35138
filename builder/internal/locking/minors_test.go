package locking

import (
	"errors"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/recipe"
)

func TestSharedLockServesTheOlderMinor(t *testing.T) {
	for _, name := range []string{"cilium-kpr", "flannel"} {
		_, profile, _ := shipped(t, name)
		profile.Kubernetes = "1.35"
		book, bookErr := recipe.Load(profile)
		lock, err := profile.ReadLock()
		if err := errors.Join(bookErr, err); err != nil {
			t.Fatal(err)
		}
		if err := Check(book, profile, lock); err != nil || lock.Components[kubernetes].Version != "v1.35.4" {
			t.Errorf("%s: got %s, %v", name, lock.Components[kubernetes].Version, err)
		}
	}
}
