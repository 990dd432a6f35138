package container

import (
	"cmp"
	"maps"
	"path"
	"regexp"

	"github.com/opencontainers/go-digest"

	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

const tagHashLength = 12

// packaging matches what Debian adds to 1.37.0 in a version such as 1:1.37.0-6+b3.
var packaging = regexp.MustCompile(`^\d+:|[-+~].*`)

// Unbuilt returns what is known of an image before its content is.
func Unbuilt(name string, spec recipe.Container, version string) Image {
	spell := func(hash string) string {
		return recipe.Expand(spec.Tag, packaging.ReplaceAllString(version, ""), hash)
	}
	image := Image{Names: spec.Names, Tag: spell("unbuilt"), group: cmp.Or(spec.TagWith, name), spell: spell}
	if len(image.Names) == 0 {
		image.Names = []string{name}
	}
	return image
}

// Tag gives baked images their tags. A hash covers every image that has the tag, so that a name
// never stands for two contents.
func Tag(images []Image) {
	manifests := map[string][]byte{}
	for _, image := range images {
		manifests[image.group] = append(manifests[image.group], image.Manifest...)
	}
	for i, image := range images {
		images[i].Tag = image.spell(digest.FromBytes(manifests[image.group]).Encoded()[:tagHashLength])
	}
}

// Describe lists the images by short name.
func Describe(images []Image) map[string]imagemeta.Container {
	containers := map[string]imagemeta.Container{}
	for _, image := range images {
		for _, name := range image.Names {
			containers[name] = image.named(name)
		}
		maps.Copy(containers, image.called)
	}
	return containers
}

// Repositories lists the names, without a tag, of an image that imgctl makes.
func (i Image) Repositories() (repositories []string) {
	for _, name := range i.Names {
		repositories = append(repositories, i.named(name).Repository)
	}
	return repositories
}

func (i Image) named(name string) imagemeta.Container {
	container := imagemeta.Container{Repository: path.Join(imagemeta.Registry, name), Tag: i.Tag}
	if i.Manifest != nil {
		container.Digest = digest.FromBytes(i.Manifest).String()
	}
	return container
}
