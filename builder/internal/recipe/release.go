package recipe

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/internal/yamlfile"
	"github.com/imgctl/imgctl/profiles"
)

// Release says where upstream publishes a part. URLs and Images may hold $version. published.yaml explains the fields after those.
type Release struct {
	Version  string   `yaml:"version"`
	Minimum  string   `yaml:"minimum"`
	Manifest string   `yaml:"manifest"`
	Images   []string `yaml:"images"`

	Files       []File            `yaml:"files"`
	Chart       File              `yaml:"chart"`
	ChartImages []string          `yaml:"chartImages"`
	Schema      string            `yaml:"schema"`
	Kubeadm     bool              `yaml:"kubeadm"`
	Keys        map[string]string `yaml:"keys"`
	Follows     string            `yaml:"follows"`
	// Chosen says that Version is the profile's, and no other will do. Minor, if set, is the only one that will.
	Chosen bool   `yaml:"-"`
	Minor  string `yaml:"-"`
	// Module is the Go module that upstream compiled it from, if it stands for a component.
	Module string `yaml:"-"`
}

// File is a download of a release's.
type File struct {
	URL      string            `yaml:"url"`
	Sums     string            `yaml:"sums"`
	Programs map[string]string `yaml:"programs"`
}

// Accepts reports whether a lock may go on pinning a version.
func (r Release) Accepts(version string) bool {
	return version == r.Version ||
		!r.Chosen && semver.IsValid(version) && semver.Compare(version, r.Minimum) >= 0 && (r.Minor == "" || semver.MajorMinor(version) == r.Minor)
}

// At returns the release at a version, with that filled in.
func (r Release) At(version string) Release {
	r.Version, r.Manifest, r.Chart = version, Expand(r.Manifest, version, ""), r.Chart.at(version)
	r.Images, r.Files = slices.Clone(r.Images), slices.Clone(r.Files)
	for i, image := range r.Images {
		r.Images[i] = Expand(image, version, "")
	}
	for i, file := range r.Files {
		r.Files[i] = file.at(version)
	}
	return r
}

func (f File) at(version string) File {
	if strings.HasPrefix(f.Sums, ".") {
		f.Sums = f.URL + f.Sums
	}
	f.URL, f.Sums, f.Programs = Expand(f.URL, version, ""), Expand(f.Sums, version, ""), maps.Clone(f.Programs)
	for path, member := range f.Programs {
		f.Programs[path] = Expand(member, version, "")
	}
	return f
}

// KubeadmFile is the download of Kubernetes' release that is kubeadm.
func (r Release) KubeadmFile() File {
	return r.Files[slices.IndexFunc(r.Files, func(file File) bool { return path.Base(file.URL) == "kubeadm" })]
}

// ImageName returns the last part of an image's name, without its version.
func ImageName(ref string) string {
	name, _, _ := strings.Cut(strings.ReplaceAll(path.Base(ref), "@", ":"), ":")
	return name
}

// chooseVersions lets a version pass whose part is not baked: a profile cannot drop one that it inherits.
func (b *Book) chooseVersions(choices map[string]bool, profile *profiles.Profile) error {
	file := cmp.Or(profile.Path, profile.Name)
	for _, name := range slices.Sorted(maps.Keys(profile.Versions)) {
		if !choices[name] {
			known := slices.DeleteFunc(slices.Sorted(maps.Keys(choices)), func(name string) bool { return !choices[name] })
			return invalid.Errorf("%s: versions: %s is not taken from upstream's releases; choose from %s", file, yamlfile.Quote(name), strings.Join(known, ", "))
		}
		release, baked := b.Releases[name]
		if !baked {
			continue
		}
		version := profile.Versions[name]
		if semver.Compare(version, release.Minimum) < 0 {
			return invalid.Errorf("%s: versions.%s: %s is older than this imgctl can set up; use %s or later, or remove it to get %s",
				file, name, version, release.Minimum, release.Version)
		}
		release.Version, release.Chosen = version, true
		b.Releases[name] = release
	}
	return nil
}
