package builder

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/imgctl/imgctl/builder/internal/addon"
	"github.com/imgctl/imgctl/builder/internal/container"
	"github.com/imgctl/imgctl/builder/internal/locking"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/builder/internal/upstream"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/profiles"
)

// additions is what an image holds that imgctl does not make: upstream's releases, and the profile's
// images, charts and manifests. Working it out needs no network.
type additions struct {
	releases map[string]profiles.Release
	// pulled maps each reference that comes from a registry to its key in Image.Containers.
	pulled    map[string]string
	downloads locking.Downloads
	// saved are the images from the profile's files.
	saved []upstream.Image
	// files holds the profile's charts and manifests.
	files *tree.Tree
	// manifests and charts name all that the image has, the compiled parts' too.
	manifests, charts []string
	// local holds the SHA-256 of each file of the profile's own charts and manifests.
	local map[string]string
}

func readAdditions(book *recipe.Book, profile *profiles.Profile, lock *profiles.Lock) (add additions, err error) {
	add.releases, add.pulled = map[string]profiles.Release{}, map[string]string{}
	for _, ref := range profile.Images {
		add.pulled[ref] = ref
	}
	paths := slices.Collect(maps.Keys(book.Root.Copy))
	for _, name := range slices.Sorted(maps.Keys(book.Releases)) {
		add.releases[name], _ = locking.Release(book, lock, name)
		for _, ref := range add.releases[name].Images {
			key := cmp.Or(book.Releases[name].Keys[recipe.ImageName(ref)], shortName(name, ref))
			if slices.Contains(slices.Collect(maps.Values(add.pulled)), key) {
				key = ref
			}
			add.pulled[ref] = key
		}
		if book.Releases[name].Manifest != "" {
			paths = append(paths, addon.ManifestPath(name))
		}
	}
	_, taken := addon.Names(paths)
	add.downloads = locking.WantedDownloads(book, profile, lock)
	withReleases := *profile
	withReleases.ChartURLs = add.downloads.Charts
	if add.files, err = addon.Files(&withReleases, lock.Downloads, taken); err != nil {
		return add, err
	}
	add.manifests, add.charts = addon.Names(append(paths, add.files.Glob("/**")...))
	add.local = map[string]string{}
	for name, node := range add.files.All() {
		if node.Type == tree.Regular {
			add.local[name] = digest.FromBytes(node.Data).Encoded()
		}
	}
	return add, add.readSaved(profile.ImageFiles, book.Arch.Name)
}

// shortName makes calico-node of Calico's quay.io/calico/node:v3, and kube-vip of ghcr.io/kube-vip/kube-vip:v1.
func shortName(part, ref string) string {
	name := recipe.ImageName(ref)
	if strings.HasPrefix(name, part) {
		return name
	}
	return part + "-" + name
}

func (add *additions) readSaved(paths []string, arch string) error {
	sources := map[string]string{}
	for ref := range add.pulled {
		sources[ref] = "its registry"
	}
	for _, file := range paths {
		images, err := upstream.ReadImages(file, arch)
		if err != nil {
			return err
		}
		for _, image := range images {
			for _, ref := range image.References {
				if other, taken := sources[ref]; taken {
					return invalid.Errorf("images: %s comes from both %s and %s; keep one", ref, other, file)
				}
				if strings.HasPrefix(ref, imagemeta.Registry+"/") {
					return invalid.Errorf("images: %s: %s is a name of imgctl's own images; tag it with another", file, ref)
				}
				sources[ref] = file
			}
		}
		add.saved = append(add.saved, images...)
	}
	return nil
}

// name gives an image its references, each under its key.
func (add additions) name(image container.Image, refs ...string) (container.Image, error) {
	for _, ref := range refs {
		key, ok := add.pulled[ref]
		if !ok {
			key = ref
		}
		if err := image.Call(key, ref); err != nil {
			return image, err
		}
	}
	return image, nil
}

// key covers what the lock does not. An image's config names its layers by their digests.
func (add additions) key() (string, error) {
	key, _, err := add.files.Digest()
	for _, image := range add.saved {
		key += fmt.Sprintf("%q%q", image.References, image.Config)
	}
	return key, err
}
