// Package container makes the baked container images: their layers as EROFS filesystems that
// containerd mounts in place, and an OCI layout that describes them.
package container

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/erofs"
	"github.com/imgctl/imgctl/builder/internal/recipe"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
	"github.com/imgctl/imgctl/internal/progress"
)

const (
	tagHashLength = 12
	defaultPath   = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	layerName     = "layer.erofs"
)

// packaging matches what Debian adds to 1.37.0 in a version such as 1:1.37.0-6+b3.
var packaging = regexp.MustCompile(`^\d+:|[-+~].*`)

// Image is a container image with one layer.
type Image struct {
	Names            []string
	Tag              string
	Manifest, Config []byte
	// DiffID is the digest of the layer as a tar, and Layer is the path of its EROFS form.
	DiffID digest.Digest
	Layer  string

	// The images of a group share a tag, which spell makes of their hash.
	group string
	spell func(hash string) string
}

// Parts is what images are assembled from.
type Parts struct {
	Compiled     recipe.Compiled
	Certificates tree.Node
	// Packages returns the files of a package set.
	Packages func(set string) (*tree.Tree, error)
}

// Files returns the tree that a recipe describes.
func Files(spec recipe.Container, parts Parts) (*tree.Tree, error) {
	files := tree.New()
	if spec.Packages != "" {
		all, err := parts.Packages(spec.Packages)
		if err != nil {
			return nil, err
		}
		if files, err = all.Pick(spec.Keep...); err != nil {
			return nil, err
		}
	}
	extra := map[string]tree.Node{}
	for _, applet := range spec.Applets {
		extra["/usr/bin/"+applet] = tree.Link("busybox")
	}
	if spec.Certificates {
		extra[recipe.CertificatesPath] = parts.Certificates
	}
	if err := files.AddAll(extra); err != nil {
		return nil, err
	}
	return files, spec.AddTo(files, parts.Compiled)
}

// Baker makes images, and compresses each layer only once.
type Baker struct {
	Cache *cache.Cache
	Maker erofs.Maker
}

// Bake makes the image that holds files. Tag completes it.
func (b Baker) Bake(ctx context.Context, name string, spec recipe.Container, version string, files *tree.Tree, step *progress.Step) (Image, error) {
	diffID, size, err := files.Digest()
	if err != nil {
		return Image{}, err
	}
	image := Unbuilt(name, spec, version)
	image.DiffID = digest.NewDigestFromEncoded(digest.SHA256, diffID)
	cached := true
	dir, err := b.Cache.Ensure(ctx, "layers", cache.Key(b.Maker.Key(), image.DiffID.String()), func(dir string) error {
		cached = false
		return b.Maker.Make(ctx, files, filepath.Join(dir, layerName), step)
	})
	if err != nil {
		return Image{}, fmt.Errorf("container image %s: %w", name, err)
	}
	if cached {
		step.Expect(-files.Size())
	}
	image.Layer = filepath.Join(dir, layerName)

	image.Config, err = json.Marshal(oci.Image{
		Created:  &tree.Epoch,
		Platform: oci.Platform{OS: "linux", Architecture: recipe.Arch},
		Config: oci.ImageConfig{
			User: spec.User, Entrypoint: spec.Entrypoint, WorkingDir: spec.WorkingDir,
			Env: append([]string{defaultPath}, spec.Env...),
		},
		RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{image.DiffID}},
	})
	if err != nil {
		return Image{}, err
	}
	image.Manifest, err = json.Marshal(oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: describe(oci.MediaTypeImageConfig, image.Config),
		Layers: []oci.Descriptor{{MediaType: oci.MediaTypeImageLayer, Digest: image.DiffID, Size: size}},
	})
	return image, err
}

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
	}
	return containers
}

func (i Image) named(name string) imagemeta.Container {
	container := imagemeta.Container{Repository: path.Join(imagemeta.Registry, name), Tag: i.Tag}
	if i.Manifest != nil {
		container.Digest = digest.FromBytes(i.Manifest).String()
	}
	return container
}

func describe(mediaType string, blob []byte) oci.Descriptor {
	return oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(blob), Size: int64(len(blob))}
}
