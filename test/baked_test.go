//go:build e2e

package test

import (
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/disktest"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// extractRoot needs the raw format.
func extractRoot(t testing.TB, image built) string {
	dir := filepath.Join(t.TempDir(), "root")
	fsckEROFS(t, "--extract="+dir, "--no-preserve-owner", partition(t, image, disk.NewLayout(image.Image.SlotSize).A.Root))
	return dir
}

// baked reads the container images in an extracted root.
type baked struct {
	t         testing.TB
	image     built
	root, oci string
}

func openBaked(t testing.TB, image built) baked {
	b := baked{t: t, image: image, root: extractRoot(t, image), oci: t.TempDir()}
	disktest.Run(t, "tar", "xf", b.root+imagemeta.ContainersPath, "-C", b.oci)
	return b
}

// unpack returns an image's config, and a folder with the files of its one layer.
func (b baked) unpack(key string) (*v1.ConfigFile, string) {
	manifest, err := v1.NewHash(b.image.Image.Containers[key].Digest)
	must(b.t, err)
	image, err := layout.Path(b.oci).Image(manifest)
	must(b.t, err)
	config, err := image.ConfigFile()
	must(b.t, err)
	id, files := config.RootFS.DiffIDs[0].Hex, filepath.Join(b.t.TempDir(), "files")
	fsckEROFS(b.t, "--extract="+files, "--no-preserve-owner", "--preserve-perms", filepath.Join(b.root, imagemeta.LayersDir, "sha256", id[:2], id+".erofs"))
	return config, files
}

// pack is the reverse of unpack, with a gzipped tar for the layer, and further layers from files.
func (b baked) pack(config *v1.ConfigFile, files string, more ...string) v1.Image {
	disktest.Run(b.t, "bash", "-ec", `tar c --sort=name --mtime=@0 --owner=0 --group=0 -C "$0" . | gzip -1n >"$0.tgz"`, files)
	config.RootFS.DiffIDs = nil
	image, err := mutate.ConfigFile(empty.Image, config)
	must(b.t, err)
	for _, path := range append([]string{files + ".tgz"}, more...) {
		layer, err := tarball.LayerFromFile(path)
		must(b.t, err)
		image, err = mutate.AppendLayers(image, layer)
		must(b.t, err)
	}
	return image
}
