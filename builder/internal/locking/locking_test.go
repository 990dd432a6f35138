package locking

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

func shipped(t *testing.T, name string) (*recipe.Book, *profiles.Profile, *profiles.Lock) {
	profile, err := profiles.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	book, bookErr := recipe.Load(profile)
	lock, err := profile.ReadLock()
	if err := errors.Join(bookErr, err); err != nil {
		t.Fatal(err)
	}
	return book, profile, lock
}

func TestShippedLocksHoldJustWhatTheirProfilesNeed(t *testing.T) {
	for _, name := range profiles.Names() {
		book, profile, lock := shipped(t, name)
		if err := Check(book, profile, lock); err != nil {
			t.Fatal(err)
		}
		// This Locker has no store, so it cannot have used the network. Only users pin releases.
		book.Releases = nil
		again, err := Locker{Book: book}.Lock(t.Context(), profile, lock)
		if err != nil || !bytes.Equal(again.Marshal(), lock.For("amd64").Marshal()) {
			t.Errorf("%s: the lock changed, error %v", name, err)
		}
		profile.Arch = "arm64"
		if book, err = recipe.Load(profile); err == nil {
			err = Check(book, profile, lock.For(profile.Arch))
		}
		if root := lock.For(profile.Arch).Debian.Packages; err != nil || !strings.HasSuffix(root["crun"].Path, "_arm64.deb") || !strings.HasSuffix(root["xorriso:amd64"].Path, "_amd64.deb") {
			t.Errorf("%s: for arm64 crun is %s, error %v", name, root["crun"].Path, err)
		}
		if err := Check(book, profile, again.For(profile.Arch)); err == nil || !strings.Contains(err.Error(), "--arch arm64") {
			t.Errorf("%s: a lock without arm64 gives %v", name, err)
		}
		if bytes.Contains(lock.Marshal(), []byte("://")) {
			t.Errorf("%s: the lock names a mirror", name)
		}
	}
}

func TestSharedLockServesAnyChoiceOfParts(t *testing.T) {
	_, profile, _ := shipped(t, "cilium-kpr")
	profile.Components, profile.Defaults.CNI = append(profile.Components, profiles.MetalLB), profiles.CNI{Provider: "flannel"}
	book, bookErr := recipe.Load(profile)
	lock, err := profile.ReadLock()
	if err := errors.Join(bookErr, err); err != nil {
		t.Fatal(err)
	}
	if _, spare := lock.Components["cilium"]; spare {
		t.Error("the lock pins Cilium")
	}
	if err := Check(book, profile, lock); err != nil {
		t.Error(err)
	}
}

func TestKubeProxyFollowsKubernetes(t *testing.T) {
	book, profile, lock := shipped(t, "flannel")
	profile.Kubernetes = "1.36.1"
	if versions, err := (Locker{Book: book}).versions(profile, lock); err != nil || versions["kube-proxy"] != "v1.36.1" {
		t.Errorf("got %v, %v", versions, err)
	}
	pin := lock.Components[kubernetes]
	pin.Version = "v1.36.1"
	lock.Components[kubernetes] = pin
	if err := Check(book, profile, lock); err == nil || !strings.Contains(err.Error(), "kube-proxy at another version than kubernetes") {
		t.Errorf("error = %v", err)
	}
}

func TestStaleLockSaysWhyAndWhatToDo(t *testing.T) {
	for want, change := range map[string]func(*recipe.Book, *profiles.Profile){
		"it lacks the packages nvme-cli": func(_ *recipe.Book, p *profiles.Profile) { p.Packages = []string{"nvme-cli"} },
		"asks for 1.36.1":                func(_ *recipe.Book, p *profiles.Profile) { p.Kubernetes = "1.36.1" },
		"asks for 1.3\n":                 func(_ *recipe.Book, p *profiles.Profile) { p.Kubernetes = "1.3" },
		"kmod (set tools), which are no": func(b *recipe.Book, _ *profiles.Profile) { b.Packages.Sets["tools"] = []string{"erofs-utils"} },
		"does not pin etcd":              func(b *recipe.Book, _ *profiles.Profile) { b.Sources.Components["etcd"].Programs["more"] = "more" },
	} {
		book, profile, lock := shipped(t, "cilium-kpr")
		change(book, profile)
		if err := Check(book, profile, lock); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "imgctl lock --profile") {
			t.Errorf("error = %v, want %q and the cure", err, want)
		}
	}
}

func TestKubernetesVersionFollowsTheProfile(t *testing.T) {
	book, profile, lock := shipped(t, "cilium-kpr")
	tested := book.Sources.Components[kubernetes].Version
	pin := lock.Components[kubernetes]
	pin.Version = "v1.36.99"
	lock.Components[kubernetes] = pin
	for _, c := range []struct {
		asked string
		old   *profiles.Lock
		want  string
	}{{"1.36", lock, "v1.36.99"}, {"1.36", new(profiles.Lock), tested}, {"1.36.1", lock, "v1.36.1"}, {"1.20", lock, ""}} {
		profile.Kubernetes = c.asked
		if versions, err := (Locker{Book: book}).versions(profile, c.old); versions[kubernetes] != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s gives %q, %v; want %q", c.asked, versions[kubernetes], err, c.want)
		}
	}
}
