// Package sbom writes what an image holds as CycloneDX and SPDX, and how it was built as in-toto
// provenance. None holds the time or the host, so they are as reproducible as the image.
package sbom

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	purl "github.com/package-url/packageurl-go"

	"github.com/imgctl/imgctl/internal/imagemeta"
)

const (
	toolName = "imgctl"
	home     = "https://github.com/imgctl/imgctl"
)

// Bill is an image and what it holds.
type Bill struct {
	Image    imagemeta.Image
	RootHash string
	// Debian is the number of its release, such as 13.
	Debian      string
	Ingredients []imagemeta.Ingredient
}

func (b Bill) created() string { return b.Image.Date.UTC().Format(time.RFC3339) }

func (b Bill) serial() uuid.UUID { return uuid.NewSHA1(uuid.NameSpaceURL, []byte(home+"/"+b.RootHash)) }

// holds returns the indexes of what lies in the host, or in a container image.
func (b Bill) holds(place string) (indexes []int) {
	for i, ingredient := range b.Ingredients {
		if slices.Contains(ingredient.In, place) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// purl follows the package-url specification's types deb, golang, oci and generic.
func (b Bill) purl(of imagemeta.Ingredient) string {
	kind, dir, name, version, qualifiers := purl.TypeGeneric, "", path.Base(of.Name), of.Version, map[string]string{}
	switch of.Kind {
	case imagemeta.Package:
		// Advisories are filed under the source package, which names the folder: pool/main/g/glibc/libc6_2.41_amd64.deb.
		file := strings.TrimSuffix(of.From, ".deb")
		kind, dir = purl.TypeDebian, "debian"
		name, _, _ = strings.Cut(name, ":")
		qualifiers["arch"], qualifiers["distro"] = file[strings.LastIndex(file, "_")+1:], "debian-"+b.Debian
		if source := path.Base(path.Dir(of.From)); source != name {
			qualifiers["upstream"] = source
		}
	case imagemeta.Module:
		kind = purl.TypeGolang
		dir, name = path.Split(of.Name)
	case imagemeta.ContainerImage:
		kind, version = purl.TypeOCI, ""
		if of.SHA256 != "" {
			version = "sha256:" + of.SHA256
		}
		qualifiers["arch"], qualifiers["repository_url"], qualifiers["tag"] = b.Image.Arch, of.Name, of.Version
	default:
		qualifiers["checksum"], qualifiers["download_url"] = "sha256:"+of.SHA256, of.From
	}
	given := slices.DeleteFunc(purl.QualifiersFromMap(qualifiers), func(q purl.Qualifier) bool { return q.Value == "" })
	return purl.NewPackageURL(kind, strings.TrimSuffix(dir, "/"), name, version, given, "").ToString()
}

func encode[T any](document T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(document)
	return out.Bytes(), err
}
