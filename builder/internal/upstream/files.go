package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/match"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/imgctl/imgctl/internal/invalid"
	"github.com/imgctl/imgctl/profiles"
)

// NameAnnotation holds an image's full name in an OCI layout.
const NameAnnotation = "io.containerd.image.name"

// ReadImages returns the images in the folder of an OCI layout, or in a file of `docker save`.
func ReadImages(path, arch string) ([]Image, error) {
	read := readArchive
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		read = readLayout
	}
	images, err := read(path, arch)
	if err == nil && len(images) == 0 {
		err = errors.New("it holds no image: save one to it")
	}
	if err != nil {
		return nil, invalid.Errorf("images: %s: %w", path, err)
	}
	return images, nil
}

func readArchive(path, arch string) (images []Image, err error) {
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	entries, err := tarball.LoadManifest(open)
	if err != nil {
		return nil, fmt.Errorf("it is not a file of `docker save` (%w): decompress it if it is compressed, and unpack an OCI archive into a folder", err)
	}
	for _, entry := range entries {
		if len(entry.RepoTags) == 0 {
			return nil, errors.New("an image in it has no name: save it by its name and tag, not by its ID")
		}
		tag, err := name.NewTag(entry.RepoTags[0])
		if err != nil {
			return nil, err
		}
		found, err := tarball.Image(open, &tag)
		if err != nil {
			return nil, err
		}
		image, err := fromFile(found, arch, entry.RepoTags...)
		if err != nil {
			return nil, err
		}
		images = append(images, image)
	}
	return images, nil
}

func readLayout(path, arch string) (images []Image, err error) {
	index, err := layout.ImageIndexFromPath(path)
	var entries *v1.IndexManifest
	if err == nil {
		entries, err = index.IndexManifest()
	}
	if err != nil {
		return nil, fmt.Errorf("it is not an OCI layout (%w): name the folder that holds index.json", err)
	}
	for _, entry := range entries.Manifests {
		// The standard annotation often holds only a tag.
		ref := cmp.Or(entry.Annotations[NameAnnotation], entry.Annotations[oci.AnnotationRefName])
		if !strings.ContainsAny(ref, ":/") {
			return nil, errors.New("an image in it has no full name: write it with one, as in `skopeo copy SOURCE oci:FOLDER:quay.io/org/app:1.2`")
		}
		found, err := forNodes(index, entry, arch)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ref, err)
		}
		image, err := fromFile(found, arch, ref)
		if err != nil {
			return nil, err
		}
		images = append(images, image)
	}
	return images, nil
}

func forNodes(index v1.ImageIndex, entry v1.Descriptor, arch string) (v1.Image, error) {
	if !entry.MediaType.IsIndex() {
		return index.Image(entry.Digest)
	}
	platforms, err := index.ImageIndex(entry.Digest)
	if err != nil {
		return nil, err
	}
	fits := match.Matcher(func(d v1.Descriptor) bool { return d.Platform != nil && d.Platform.Satisfies(platform(arch)) })
	found, err := partial.FindImages(platforms, fits)
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("it has no image for linux/%s: save that one too", arch))
	}
	return found[0], nil
}

func fromFile(found v1.Image, arch string, names ...string) (image Image, err error) {
	for _, written := range names {
		ref, err := profiles.ImageReference(written)
		if err != nil {
			return image, err
		}
		image.References = append(image.References, ref)
	}
	config, err := found.RawConfigFile()
	if err == nil {
		err = image.setConfig(config, arch)
	}
	if err != nil {
		return image, fmt.Errorf("%s cannot be baked: %w; save another", names[0], err)
	}
	image.open = func(_ context.Context, i int) (io.ReadCloser, error) {
		layer, err := found.LayerByDiffID(v1.Hash{Algorithm: "sha256", Hex: image.DiffIDs[i].Encoded()})
		if err != nil {
			return nil, err
		}
		return layer.Uncompressed()
	}
	return image, nil
}
