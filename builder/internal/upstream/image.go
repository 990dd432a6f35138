package upstream

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/imgctl/imgctl/builder/internal/cache"
	"github.com/imgctl/imgctl/builder/internal/safetar"
)

// layerLimit ends a layer that decompresses without end.
const layerLimit = 256 << 30

// Image is a container image whose layers have not been read yet.
type Image struct {
	// References holds the full names that pods may use.
	References []string
	// Manifest is nil for an image from a file, since not every kind of file holds one.
	Manifest []byte
	Config   []byte
	// DiffIDs are the digests of the layers as plain tars, the lowest first.
	DiffIDs []digest.Digest

	// open returns a layer, compressed or not. discard, if set, drops its download.
	open    func(ctx context.Context, layer int) (io.ReadCloser, error)
	discard func(ctx context.Context, layer int) error
}

func (i *Image) setConfig(data []byte, arch string) error {
	var config oci.Image
	if err := json.Unmarshal(data, &config); err != nil {
		return fmt.Errorf("its config cannot be read: %w", err)
	}
	if config.OS != "linux" || config.Architecture != arch {
		return fmt.Errorf("it is for %q, and nodes run linux/%s", config.OS+"/"+config.Architecture, arch)
	}
	if len(config.RootFS.DiffIDs) == 0 {
		return errors.New("it has no layers")
	}
	for _, id := range config.RootFS.DiffIDs {
		if id.Validate() != nil || id.Algorithm() != digest.SHA256 {
			return fmt.Errorf("its layer %q is not named by a SHA-256", id)
		}
	}
	i.Config, i.DiffIDs = data, config.RootFS.DiffIDs
	return nil
}

// CopyLayer writes a layer as a plain tar, and fails unless that has its diffID. containerd takes a
// baked layer for any image with that diffID, and checks nothing itself.
func (i Image) CopyLayer(ctx context.Context, layer int, w io.Writer) (size int64, err error) {
	packed, err := i.open(ctx, layer)
	if err != nil {
		return 0, err
	}
	defer packed.Close()
	size, err = copyLayer(packed, i.DiffIDs[layer], w)
	if err != nil && !cache.IsLocal(err) && i.discard != nil {
		err = errors.Join(err, i.discard(ctx, layer))
	}
	return size, err
}

func copyLayer(packed io.Reader, diffID digest.Digest, w io.Writer) (int64, error) {
	plain, err := safetar.Decompress(packed)
	if err != nil {
		return 0, err
	}
	defer plain.Close()
	verifier, counted := diffID.Verifier(), &io.LimitedReader{R: plain, N: layerLimit}
	contents := io.TeeReader(counted, io.MultiWriter(w, verifier))
	fault := safetar.Walk(contents, safetar.Filesystem, func(string, *tar.Header, io.Reader) error { return nil })
	// Damage reads better as such than as a faulty entry.
	if _, err := io.Copy(io.Discard, contents); err != nil {
		return 0, err
	}
	if !verifier.Verified() {
		return 0, fmt.Errorf("digest mismatch: it is not the %s that the image's config names", diffID)
	}
	return layerLimit - counted.N, fault
}
