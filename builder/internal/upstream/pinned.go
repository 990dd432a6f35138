package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/profiles"
)

// pinned is an image's manifest. The config is the first of its blobs.
type pinned struct {
	path  string
	raw   []byte
	blobs []profiles.Download
}

func (s Store) readPinned(ctx context.Context, ref, pin string) (p pinned, err error) {
	from, err := s.source(ref)
	if err != nil {
		return p, err
	}
	p.path, err = s.Cache.Blob(ctx, digest.Digest(pin).Encoded(), func(path string) error {
		found, err := remote.Get(from.repository.Digest(pin), from.options(ctx)...)
		if err != nil {
			return from.explain(ref, err)
		}
		return os.WriteFile(path, found.Manifest, 0o644)
	})
	if p.raw, err = readFile(p.path, err); cache.IsLocal(err) {
		return p, fmt.Errorf("%s: %w", ref, err)
	} else if err != nil {
		return p, err
	}
	var manifest oci.Manifest
	err = json.Unmarshal(p.raw, &manifest)
	for _, blob := range append([]oci.Descriptor{manifest.Config}, manifest.Layers...) {
		if err = errors.Join(err, blob.Digest.Validate()); err != nil {
			return p, fmt.Errorf("%s has no valid manifest (%w): name a container image", ref, err)
		}
		p.blobs = append(p.blobs, profiles.Download{SHA256: blob.Digest.Encoded(), Size: blob.Size})
	}
	return p, nil
}

// Image returns a pinned image. It asks the registry only by digest, and only for what the cache lacks.
func (s Store) Image(ctx context.Context, ref, pin string) (Image, error) {
	p, err := s.readPinned(ctx, ref, pin)
	image := Image{References: []string{ref}, Manifest: p.raw}
	if err != nil {
		return image, err
	}
	config, err := readFile(s.registryBlob(ctx, ref, p.blobs[0]))
	if err != nil {
		return image, err
	}
	layers := p.blobs[1:]
	if err = image.setConfig(config, s.Arch); err == nil && len(image.DiffIDs) != len(layers) {
		err = errors.New("its manifest and its config list different layers")
	}
	if err != nil {
		return image, fmt.Errorf("the image %s cannot be baked: %w; name another", ref, err)
	}
	image.open = func(ctx context.Context, i int) (io.ReadCloser, error) {
		path, err := s.registryBlob(ctx, ref, layers[i])
		if err != nil {
			return nil, err
		}
		return os.Open(path)
	}
	image.discard = func(ctx context.Context, i int) error { return s.Cache.Discard(ctx, cache.BlobKind, layers[i].SHA256) }
	return image, nil
}

// ImageFiles returns the paths of a pinned image's manifest, config and layers.
func (s Store) ImageFiles(ctx context.Context, ref, pin string) ([]string, error) {
	p, err := s.readPinned(ctx, ref, pin)
	if err != nil {
		return nil, err
	}
	paths := []string{p.path}
	for _, blob := range p.blobs {
		path, err := s.registryBlob(ctx, ref, blob)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
