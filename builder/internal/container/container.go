// Package container makes the baked container images: their layers as EROFS filesystems that
// containerd mounts in place, and an OCI layout that describes them.
package container

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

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
	defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	layerName   = "layer.erofs"
)

// Image is a container image. Those that imgctl makes have one layer, and Names and a Tag.
type Image struct {
	Names            []string
	Tag              string
	Manifest, Config []byte
	Layers           []Layer

	// mediaType is the manifest's, unless that is OCI's.
	mediaType string
	// called holds the names of an imported image, by key.
	called map[string]imagemeta.Container
	// The images of a group share a tag, which spell makes of their hash.
	group string
	spell func(hash string) string
}

// Layer is the EROFS filesystem at Path. DiffID and size are those of the tar that it was made from.
type Layer struct {
	DiffID digest.Digest
	Path   string
	size   int64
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
	Arch  string
}

// Bake makes the image that holds files. Tag completes it.
func (b Baker) Bake(ctx context.Context, name string, spec recipe.Container, version string, files *tree.Tree, step *progress.Step) (Image, error) {
	layer, err := b.layer(ctx, files, step)
	if err != nil {
		return Image{}, fmt.Errorf("container image %s: %w", name, err)
	}
	image := Unbuilt(name, spec, version)
	image.Layers = []Layer{layer}

	image.Config, err = json.Marshal(oci.Image{
		Created:  &tree.Epoch,
		Platform: oci.Platform{OS: "linux", Architecture: b.Arch},
		Config: oci.ImageConfig{
			User: spec.User, Entrypoint: spec.Entrypoint, WorkingDir: spec.WorkingDir,
			Env: append([]string{defaultPath}, spec.Env...),
		},
		RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{layer.DiffID}},
	})
	if err != nil {
		return Image{}, err
	}
	err = image.writeManifest()
	return image, err
}

func (b Baker) layer(ctx context.Context, files *tree.Tree, step *progress.Step) (layer Layer, err error) {
	if layer.DiffID, layer.size, err = b.diffID(ctx, files); err != nil {
		return layer, err
	}
	cached := true
	dir, err := b.Cache.Ensure(ctx, "layers", cache.Key(b.Maker.Key(), layer.DiffID.String()), func(dir string) error {
		cached = false
		return b.Maker.Make(ctx, files, filepath.Join(dir, layerName), step)
	})
	if cached {
		step.Expect(-files.Size())
	}
	layer.Path = filepath.Join(dir, layerName)
	return layer, err
}

// diffID is remembered, since it takes reading every file.
func (b Baker) diffID(ctx context.Context, files *tree.Tree) (id digest.Digest, size int64, err error) {
	key, err := files.Key(b.Cache.Holds)
	if err != nil {
		return "", 0, err
	}
	text, err := b.Cache.Bytes(ctx, "diffids-v1", key, func() ([]byte, error) {
		sum, size, err := files.Digest()
		return fmt.Append(nil, digest.NewDigestFromEncoded(digest.SHA256, sum)+" ", size), err
	})
	if err == nil {
		_, err = fmt.Sscan(string(text), &id, &size)
	}
	return id, size, err
}

func (i *Image) writeManifest() (err error) {
	manifest := oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: describe(oci.MediaTypeImageConfig, i.Config),
	}
	for _, layer := range i.Layers {
		manifest.Layers = append(manifest.Layers, oci.Descriptor{MediaType: oci.MediaTypeImageLayer, Digest: layer.DiffID, Size: layer.size})
	}
	i.Manifest, err = json.Marshal(manifest)
	return err
}

func describe(mediaType string, blob []byte) oci.Descriptor {
	return oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(blob), Size: int64(len(blob))}
}
