package upstream

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/internal/disk/wholefile"
	"github.com/imgctl/imgctl/profiles"
)

const chartMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// registryBlob returns the path of a layer or a config in an image's repository.
func (s Store) registryBlob(ctx context.Context, ref string, pin profiles.Download) (string, error) {
	from, err := s.source(ref)
	if err != nil {
		return "", err
	}
	path, err := s.Cache.Blob(ctx, pin.SHA256, func(path string) error {
		blob, err := remote.Layer(from.repository.Digest("sha256:"+pin.SHA256), from.options(ctx)...)
		if err != nil {
			return err
		}
		contents, err := blob.Compressed()
		if err != nil {
			return err
		}
		defer contents.Close()
		// The library would read an endless answer to its end.
		return wholefile.Save(path, io.LimitReader(contents, pin.Size+1))
	})
	switch {
	case cache.IsLocal(err):
		return "", fmt.Errorf("%s: %w", ref, err)
	case err != nil:
		return "", from.explain(ref, err)
	}
	return path, nil
}

func (s Store) pinChart(ctx context.Context, address string) (pin profiles.Download, err error) {
	ref := strings.TrimPrefix(address, profiles.ChartScheme)
	from, err := s.source(ref)
	if err != nil {
		return pin, err
	}
	found, err := remote.Image(from.named, from.options(ctx)...)
	var manifest *v1.Manifest
	if err == nil {
		manifest, err = found.Manifest()
	}
	if err != nil {
		return pin, from.explain(ref, err)
	}
	i := slices.IndexFunc(manifest.Layers, func(layer v1.Descriptor) bool {
		return layer.MediaType == chartMediaType && layer.Digest.Algorithm == "sha256" && layer.Size <= fileLimit
	})
	if i < 0 {
		return pin, fmt.Errorf("%s is not a Helm chart; name what `helm push` wrote", address)
	}
	return profiles.Download{SHA256: manifest.Layers[i].Digest.Hex, Size: manifest.Layers[i].Size}, nil
}
