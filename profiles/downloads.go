package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/imgctl/imgctl/internal/yamlfile"
)

// ChartScheme starts the address of a Helm chart in a registry.
const ChartScheme = "oci://"

// Binary is a program to download and bake.
type Binary struct {
	URL string `json:"url" yaml:"url"`
	// SHA256 is that of the download. Without it, the lock pins what it finds.
	SHA256 string `json:"sha256,omitempty" yaml:"sha256"`
	// Member is the program's path in the download, if that is a tar archive.
	Member string `json:"member,omitempty" yaml:"member"`
	Path   string `json:"path" yaml:"path"`
	// Arch keeps it out of the images of other architectures.
	Arch string `json:"arch,omitempty" yaml:"arch"`
}

// Download pins a file.
type Download struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
	// Chart is the name of the Helm chart that the file holds, if it is one.
	Chart string `json:"chart,omitempty"`
}

func isURL(entry string) bool { return strings.Contains(entry, "://") }

// checkURL quotes nothing, and refuses a login: locks and SBOMs repeat the address.
func checkURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case address == "":
		return errors.New("missing; give the https URL to download")
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http":
		return errors.New("is not an http or https URL; give one, or bake a local file with `files`")
	case parsed.User != nil:
		return errors.New("holds a login, which would reach the lock and the image; leave it out, and put it in --download-mirror")
	}
	return nil
}

func checkChartURL(address string) error {
	ref, inRegistry := strings.CutPrefix(address, ChartScheme)
	if !inRegistry {
		return checkURL(address)
	}
	if named, err := reference.ParseNamed(ref); err != nil || reference.IsNameOnly(named) {
		return errors.New("is not a chart with a version; write one such as oci://ghcr.io/org/charts/app:1.2.0")
	}
	return nil
}

func (l *layer) checkDownloads(doc *yamlfile.Document) {
	fault := func(field string, err error) {
		if err != nil {
			doc.Faultf(field, "%v", err)
		}
	}
	for i, ref := range l.Charts {
		if isURL(ref) {
			fault(yamlfile.Index("charts", i), checkChartURL(ref))
		} else {
			fault(yamlfile.Index("charts", i), checkExists(l.locate(ref)))
		}
	}
	for i, binary := range l.Binaries {
		field := yamlfile.Index("binaries", i)
		fault(field+".url", checkURL(binary.URL))
		fault(field+".path", checkTarget(binary.Path))
		if binary.SHA256 != "" && !sha256Hex.MatchString(strings.ToLower(binary.SHA256)) {
			doc.Faultf(field+".sha256", "is not 64 hexadecimal digits; give what sha256sum prints, or remove it and have `imgctl lock` pin the file")
		}
		if !slices.Contains([]string{"", "amd64", "arm64"}, binary.Arch) {
			doc.Faultf(field+".arch", "must be amd64 or arm64")
		}
		if binary.Member != "" && !fs.ValidPath(path.Clean(binary.Member)) {
			doc.Faultf(field+".member", "%s is not a path inside an archive; write it as `tar tf` lists it", yamlfile.Quote(binary.Member))
		}
		if binary.Arch == "" && slices.ContainsFunc(l.Files, func(file fileEntry) bool { return file.Path == binary.Path }) {
			doc.Faultf(field+".path", "an entry of files has that path too; keep one")
		}
	}
}

// addDownloads follows the layer's files, so that the later entry for a path wins across both lists.
func (l *layer) addDownloads(p *Profile) {
	for _, ref := range l.Charts {
		if isURL(ref) {
			p.ChartURLs = union(p.ChartURLs, []string{ref})
		} else {
			p.Charts = union(p.Charts, []string{l.locate(ref)})
		}
	}
	for _, file := range l.Files {
		p.Binaries = slices.DeleteFunc(p.Binaries, func(earlier Binary) bool { return earlier.Path == file.Path })
	}
	for _, binary := range l.Binaries {
		if binary.SHA256 = strings.ToLower(binary.SHA256); binary.Member != "" {
			binary.Member = path.Clean(binary.Member)
		}
		// One for a single architecture leaves the earlier entries to the others.
		if binary.Arch == "" {
			p.Files = slices.DeleteFunc(p.Files, func(earlier File) bool { return earlier.Path == binary.Path })
		}
		p.Binaries = append(slices.DeleteFunc(p.Binaries, func(earlier Binary) bool {
			return earlier.Path == binary.Path && (binary.Arch == "" || earlier.Arch == binary.Arch)
		}), binary)
	}
}

func (l *Lock) validateDownloads() error {
	for _, address := range slices.Sorted(maps.Keys(l.Downloads)) {
		if pin := l.Downloads[address]; !sha256Hex.MatchString(pin.SHA256) || pin.Size < 0 || strings.Contains(pin.Chart, "/") {
			return fmt.Errorf("the download %q has no valid digest, size and name", address)
		}
	}
	return nil
}
