package container

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

const (
	nameAnnotation    = "io.containerd.image.name"
	sandboxConfigPath = "/usr/share/imgctl/containerd/sandbox.toml"
	sandboxConfig     = "version = 4\n\n[plugins.\"io.containerd.cri.v1.images\".pinned_images]\nsandbox = %q\n"
)

// Install adds the images to a root filesystem, and tells containerd which is the pause image.
func Install(root *tree.Tree, images []Image) error {
	archive, err := layout(images)
	if err != nil {
		return err
	}
	nodes := map[string]tree.Node{
		imagemeta.ContainersPath: tree.File(archive, 0o644),
		sandboxConfigPath:        tree.Text(fmt.Sprintf(sandboxConfig, Describe(images)["pause"].Reference())),
	}
	for _, image := range images {
		id := image.DiffID.Encoded()
		if nodes[path.Join(imagemeta.LayersDir, "sha256", id[:2], id+".erofs")], err = tree.HostFile(image.Layer, 0o644); err != nil {
			return err
		}
	}
	return root.AddAll(nodes)
}

// layout returns a tar of an OCI layout without the layers, which containerd finds in its cache.
func layout(images []Image) ([]byte, error) {
	nodes := map[string]tree.Node{}
	index := oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex}
	for _, image := range images {
		for _, blob := range [][]byte{image.Manifest, image.Config} {
			nodes[path.Join(oci.ImageBlobsDir, "sha256", digest.FromBytes(blob).Encoded())] = tree.File(blob, 0o644)
		}
		for _, name := range image.Names {
			entry := describe(oci.MediaTypeImageManifest, image.Manifest)
			entry.Annotations = map[string]string{nameAnnotation: image.named(name).Reference(), oci.AnnotationRefName: image.Tag}
			index.Manifests = append(index.Manifests, entry)
		}
	}
	indexJSON, indexErr := json.Marshal(index)
	markerJSON, markerErr := json.Marshal(oci.ImageLayout{Version: oci.ImageLayoutVersion})
	nodes[oci.ImageIndexFile], nodes[oci.ImageLayoutFile] = tree.File(indexJSON, 0o644), tree.File(markerJSON, 0o644)

	files := tree.New()
	var archive bytes.Buffer
	err := errors.Join(indexErr, markerErr, files.AddAll(nodes), files.WriteTar(&archive))
	return archive.Bytes(), err
}
