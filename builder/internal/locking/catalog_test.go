package locking

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/profiles"
)

func TestLockWhoseCatalogDoesNotFitIsStale(t *testing.T) {
	for want, change := range map[string]func(*recipe.Book, *profiles.Lock){
		"flags of the pinned kubelet": func(_ *recipe.Book, l *profiles.Lock) { l.Catalog = profiles.Catalog{} },
		"flags of the pinned etcd": func(_ *recipe.Book, l *profiles.Lock) {
			pin := l.Components["etcd"]
			pin.Version = "v3.6.99"
			l.Components["etcd"] = pin
		},
		"units and /etc": func(b *recipe.Book, _ *profiles.Lock) { b.Root.Links["/etc/new"] = "old" },
		"image's units":  func(_ *recipe.Book, l *profiles.Lock) { l.Debian.Packages["systemd"] = profiles.Package{} },
	} {
		book, profile, lock := shipped(t, "cilium-kpr")
		change(book, lock)
		if err := Check(book, profile, lock); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestCatalogComesFromAnotherLockWithTheSamePins(t *testing.T) {
	book, profile, lock := shipped(t, "cilium-kpr")
	want := lock.Catalog
	lock.Catalog, lock.Go.Version = profiles.Catalog{}, "go1.99.0"
	// This Locker has no store, so it cannot have compiled anything.
	again, err := Locker{Book: book, Catalogs: []profiles.Catalog{want}}.Lock(t.Context(), profile, lock)
	if err != nil || !reflect.DeepEqual(again.Catalog, want) {
		t.Errorf("the catalog differs, error %v", err)
	}
}

func TestShippedCatalogHoldsWhatHelpTextsLack(t *testing.T) {
	_, _, lock := shipped(t, "cilium-kpr")
	catalog := lock.Catalog
	kubelet, etcd := catalog.Programs["kubelet"], catalog.Programs["etcd"]
	for what, c := range map[string]struct{ got, want string }{
		"a deprecated flag":  {kubelet.Flags["max-pods"], "int32"},
		"a removed flag":     {kubelet.Flags["pod-infra-container-image"], ""},
		"a logging flag":     {catalog.Programs["kube-scheduler"].Flags["v"], "Level"},
		"a flag of etcdmain": {etcd.Flags["initial-cluster-state"], "string"},
		"a typed etcd flag":  {etcd.Flags["snapshot-count"], "uint64"},
		"a free gate":        {etcd.Gates["InitialCorruptCheck"], profiles.GateFree},
		"a locked gate":      {kubelet.Gates["NodeSwap"], "true"},
		"a field in a list":  {kubelet.Config["reservedMemory.*.limits.*"], "quantity"},
		"a nested field":     {catalog.Programs["kube-proxy"].Config["ipvs.syncPeriod"], "duration"},
		"a generated file":   {catalog.Etc["/etc/passwd"], "file"},
	} {
		if c.got != c.want {
			t.Errorf("%s: %q, want %q", what, c.got, c.want)
		}
	}
	if _, ok := catalog.Users["root"]; !ok || catalog.Users["nobody"] != 65534 || catalog.Groups["shadow"] != 42 {
		t.Errorf("users: %v, groups: %v", catalog.Users, catalog.Groups)
	}
	if !slices.Contains(catalog.Units, "getty@.service") || slices.Contains(catalog.Units, "ssh.socket") {
		t.Errorf("units: %v", catalog.Units)
	}
}
