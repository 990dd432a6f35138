package locking

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	"sigs.k8s.io/yaml"

	"github.com/imgctl/imgctl/builder/internal/addon"
	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/hosttool"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/upstream"
	"github.com/imgctl/imgctl/internal/progress"
	"github.com/imgctl/imgctl/profiles"
)

// Release returns a part's pin and true if that fits. Otherwise it returns what is known without one.
func Release(book *recipe.Book, lock *profiles.Lock, name string) (profiles.Release, bool) {
	release, pin := book.Releases[name], lock.Releases[name]
	for _, image := range lock.Releases[release.Follows].Images {
		// registry.k8s.io/etcd:3.6.8-0 is a build of v3.6.8.
		if _, tag, found := strings.Cut(image, "/"+name+":"); found {
			version := "v" + strings.TrimPrefix(tag, "v")
			release.Version, release.Chosen = strings.TrimSuffix(version, semver.Prerelease(version)), true
		}
	}
	if release.Accepts(pin.Version) {
		release.Version = pin.Version
	}
	listed := release.At(release.Version).Images
	if pin.Version == release.Version && (release.Manifest == "") == (pin.SHA256 == "") && without(listed, pin.Images) == "" && hasKeys(release, pin.Images) {
		return pin, true
	}
	return profiles.Release{Version: release.Version, Images: listed}, false
}

// hasKeys reports whether the images are just those that a release has keys for, if it has any.
func hasKeys(release recipe.Release, images []string) bool {
	names := make([]string, len(images))
	for i, image := range images {
		names[i] = recipe.ImageName(image)
	}
	return len(release.Keys) == 0 || slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(maps.Keys(release.Keys)))
}

func (l Locker) lockReleases(ctx context.Context, lock, old *profiles.Lock) error {
	lock.Releases = map[string]profiles.Release{}
	// One that follows another comes after it.
	for _, name := range slices.SortedFunc(maps.Keys(l.Book.Releases), func(a, b string) int {
		return strings.Compare(l.Book.Releases[a].Follows+" "+a, l.Book.Releases[b].Follows+" "+b)
	}) {
		kept, released := old.Releases[name]
		if !released {
			// Another origin may have compiled it.
			kept = profiles.Release{Version: old.Version(name), Images: []string{}}
		}
		lock.Releases[name] = kept
		pin, pinned := Release(l.Book, lock, name)
		if title := name + " " + pin.Version; !pinned {
			if err := l.Report.Run("Pin "+title, func(*progress.Step) error { return l.pinRelease(ctx, l.Book.Releases[name].At(pin.Version), &pin) }); err != nil {
				return fmt.Errorf("pin %s: %w", title, err)
			}
		}
		lock.Releases[name] = pin
	}
	return nil
}

func (l Locker) pinRelease(ctx context.Context, release recipe.Release, pin *profiles.Release) (err error) {
	var found []string
	switch {
	case release.Manifest != "":
		err = l.pinManifest(ctx, release, pin)
	case release.Kubeadm:
		found, err = l.kubeadmImages(ctx, release)
	case len(release.ChartImages) > 0:
		found, err = l.chartImages(ctx, release)
	}
	for _, image := range found {
		full, nameErr := profiles.ImageReference(image)
		if err = errors.Join(err, nameErr); release.Keys[recipe.ImageName(full)] != "" {
			pin.Images = append(pin.Images, full)
		}
	}
	if pin.Images = append([]string{}, slices.Sorted(slices.Values(pin.Images))...); err == nil && !hasKeys(release, pin.Images) {
		err = fmt.Errorf("it names the images %v, and this imgctl needs %v; choose another version", pin.Images, slices.Sorted(maps.Keys(release.Keys)))
	}
	return err
}

func (l Locker) pinManifest(ctx context.Context, release recipe.Release, pin *profiles.Release) error {
	manifest, sha256, err := l.Upstream.PinManifest(ctx, release.Manifest)
	if err != nil {
		return err
	}
	pin.SHA256 = sha256
	if _, pin.Images, err = upstream.Offline(manifest, release.Images); err != nil {
		return fmt.Errorf("the manifest cannot be baked: %w\nCheck that --manifest-mirror serves upstream's file, or choose another of the profile's versions", err)
	}
	return nil
}

func (l Locker) kubeadmImages(ctx context.Context, release recipe.Release) ([]string, error) {
	file := release.KubeadmFile()
	sum, err := l.Upstream.PublishedSum(ctx, file.Sums, file.URL)
	if err != nil {
		return nil, err
	}
	pin, _, err := l.Upstream.PinFile(ctx, file.URL, sum)
	if err != nil {
		return nil, err
	}
	kubeadm, err := Executable(ctx, l.Upstream, file.URL, pin)
	if err != nil {
		return nil, err
	}
	// With a version, it asks no server for one.
	out, err := hosttool.Command{Argv: []string{kubeadm, "config", "images", "list", "--kubernetes-version", release.Version}}.Run(ctx)
	return strings.Fields(string(out)), err
}

// Executable returns the path of a pinned program, under its own name and ready to run.
func Executable(ctx context.Context, store upstream.Store, address string, pin profiles.Download) (string, error) {
	name := filepath.Base(address)
	dir, err := store.Cache.Ensure(ctx, "executables", cache.Key(pin.SHA256, name), func(dir string) error {
		path, err := store.File(ctx, address, pin, new(progress.Step))
		if err != nil {
			return err
		}
		program, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, name), program, 0o755))
	})
	return filepath.Join(dir, name), err
}

func (l Locker) chartFile(ctx context.Context, chart recipe.File, name string) ([]byte, error) {
	pin, files, err := l.pinChart(ctx, chart)
	if err != nil {
		return nil, err
	}
	return files.ReadFile(addon.ChartPath(pin.Chart) + "/" + name)
}

func (l Locker) chartImages(ctx context.Context, release recipe.Release) (images []string, err error) {
	text, err := l.chartFile(ctx, release.Chart, "values.yaml")
	if err != nil {
		return nil, err
	}
	for _, dotted := range release.ChartImages {
		value, _ := yaml.YAMLToJSON(text) // A fault leaves the image without a name.
		for key := range strings.SplitSeq(dotted, ".") {
			var below map[string]json.RawMessage
			_ = json.Unmarshal(value, &below)
			value = below[key]
		}
		var image struct{ Repository, Tag string }
		if json.Unmarshal(value, &image) != nil || image.Tag == "" {
			return nil, fmt.Errorf("its chart names no image at %s; choose another version", dotted)
		}
		images = append(images, image.Repository+":"+image.Tag)
	}
	return images, nil
}
