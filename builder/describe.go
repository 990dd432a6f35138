package builder

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/imgctl/imgctl/builder/internal/container"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/profiles"
)

// kernelPackage matches the package that holds a kernel, which is named for its release.
var kernelPackage = regexp.MustCompile(`^linux-image-(\d.*)$`)

// Describe says what a profile's image would hold, without the network. Its containers have no
// digest, and their tags have the word unbuilt for a hash. Until a release is pinned, it lacks the
// images that only the release's manifest names.
func Describe(profile *profiles.Profile) (imagemeta.Image, error) {
	book, lock, err := lockedRecipes(profile)
	if err != nil {
		return imagemeta.Image{}, err
	}
	add, err := readAdditions(book, profile, lock)
	if err != nil {
		return imagemeta.Image{}, err
	}
	refs := slices.Collect(maps.Keys(add.pulled))
	for _, image := range add.saved {
		refs = append(refs, image.References...)
	}
	added, err := add.name(container.Image{}, refs...)
	if err != nil {
		return imagemeta.Image{}, err
	}
	images := []container.Image{added}
	for name, spec := range book.Containers {
		images = append(images, container.Unbuilt(name, spec, containerVersion(lock, spec)))
	}
	var kernel string
	for _, name := range lock.Debian.Sets[recipe.RootSet].Resolved {
		if match := kernelPackage.FindStringSubmatch(name); match != nil {
			kernel = match[1]
		}
	}
	return describe(book, profile, lock, add, kernel, images), nil
}

// CheckProfile returns the faults of a profile that loading it cannot find: in its versions, and
// inside the charts, manifests and images that it names. It needs no lock and no network.
func CheckProfile(profile *profiles.Profile) error {
	book, err := recipe.Load(profile)
	if err == nil {
		_, err = readAdditions(book, profile, new(profiles.Lock))
	}
	return err
}

func containerVersion(lock *profiles.Lock, spec recipe.Container) string {
	return cmp.Or(lock.Components[spec.Version].Version, lock.Debian.Packages[spec.Version].Version)
}

func describe(book *recipe.Book, profile *profiles.Profile, lock *profiles.Lock, add additions, kernel string, images []container.Image) imagemeta.Image {
	versions := map[string]string{"debian": lock.Debian.Suite, "kernel": kernel, "go": lock.Go.Version, "imgctl": imagemeta.Release}
	var date time.Time
	for _, pkg := range lock.Debian.Packages {
		if pkg.Date.After(date) {
			date = pkg.Date
		}
	}
	for _, name := range []string{"crun", "systemd"} {
		versions[name] = lock.Debian.Packages[name].Version
	}
	for name := range book.Sources.Components {
		versions[name] = lock.Components[name].Version
	}
	for name, release := range add.releases {
		versions[name] = release.Version
	}
	return imagemeta.Image{
		APIVersion: imagemeta.APIVersion, Kind: imagemeta.KindImage, Profile: profile.Name, Arch: book.Arch.Name,
		Origin: profile.Origin, Date: date, SlotSize: profile.SlotSize, Versions: versions, Containers: container.Describe(images),
		Manifests: add.manifests, Charts: add.charts,
	}
}
