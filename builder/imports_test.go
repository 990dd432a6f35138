package builder

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/imgctl/imgctl/builder/internal/container"
	"github.com/imgctl/imgctl/builder/internal/tree"
	"github.com/imgctl/imgctl/builder/internal/upstream"
	"github.com/imgctl/imgctl/internal/imagemeta"
)

// wantBaked follows a name to its layers in the root, as containerd does.
func wantBaked(t *testing.T, built *assembly, ref string, want v1.Image) {
	t.Helper()
	root := tree.New()
	must(t, container.Install(root, built.imported))
	data, err := root.ReadFile(imagemeta.ContainersPath)
	must(t, err)
	files, archive := map[string][]byte{}, tar.NewReader(bytes.NewReader(data))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		files[header.Name], _ = io.ReadAll(archive)
	}
	var index oci.Index
	var manifest oci.Manifest
	must(t, json.Unmarshal(files["index.json"], &index))
	for _, entry := range index.Manifests {
		if entry.Annotations[upstream.NameAnnotation] == ref {
			must(t, json.Unmarshal(files["blobs/sha256/"+entry.Digest.Encoded()], &manifest))
			if entry.MediaType != manifest.MediaType {
				t.Errorf("%s is listed as %s, and is %s", ref, entry.MediaType, manifest.MediaType)
			}
		}
	}
	config, err := want.RawConfigFile()
	must(t, err)
	var wanted oci.Image
	must(t, json.Unmarshal(config, &wanted))
	if len(manifest.Layers) != len(wanted.RootFS.DiffIDs) || !bytes.Equal(files["blobs/sha256/"+manifest.Config.Digest.Encoded()], config) {
		t.Fatalf("%s leads to %+v", ref, manifest)
	}
	for _, id := range wanted.RootFS.DiffIDs {
		if layer, err := root.ReadFile(imagemeta.LayersDir + "/sha256/" + id.Encoded()[:2] + "/" + id.Encoded() + ".erofs"); digest.FromBytes(layer) != id {
			t.Errorf("%s lacks its layer %s: %v", ref, id, err)
		}
	}
}

func save(t *testing.T, path, ref string, image v1.Image) {
	tag, err := name.NewTag(ref)
	must(t, err)
	must(t, tarball.WriteToFile(path, tag, image))
}

func saveLayout(t *testing.T, dir, ref string, index v1.ImageIndex) {
	path, err := layout.Write(dir, empty.Index)
	must(t, err)
	must(t, path.AppendIndex(index, layout.WithAnnotations(map[string]string{oci.AnnotationRefName: ref})))
}

func TestProfileImagesAreBakedUnderTheNamesThatPodsUse(t *testing.T) {
	m := newMirror(t)
	pulled, saved, laid := imageOf(t, "amd64", []string{"a"}), imageOf(t, "amd64", []string{"a"}, []string{"b"}), imageOf(t, "amd64", []string{"c"})
	index := withARM(t, pulled)
	m.push("app:1", index)
	save(t, m.dir+"/saved.tar", "localhost/saved:2", saved)
	saveLayout(t, m.dir+"/oci", "laid:3", withARM(t, laid))
	profile := m.profile("extends: custom-cni\nimages: [saved.tar, ./oci, 'registry.test/app:1@" + digestOf(t, index) + "']")
	m.lock(profile)
	built, err := m.imports(m.builder(), profile)
	must(t, err)
	wantBaked(t, built, "registry.test/app:1", pulled)
	wantBaked(t, built, "registry.test/app@"+digestOf(t, index), pulled)
	wantBaked(t, built, "localhost/saved:2", saved)
	wantBaked(t, built, "docker.io/library/laid:3", laid)

	before, err := built.additions.key()
	must(t, err)
	save(t, m.dir+"/saved.tar", "localhost/saved:2", laid)
	built, err = m.imports(m.builder(), profile)
	must(t, err)
	if after, _ := built.additions.key(); after == before {
		t.Error("a build would not notice that the file has another image")
	}
}

func TestBadImageFilesAreRefused(t *testing.T) {
	m := newMirror(t)
	image := imageOf(t, "amd64", []string{"a"})
	save(t, m.dir+"/app.tar", "registry.test/app:1", image)
	save(t, m.dir+"/arm.tar", "registry.test/app:1", imageOf(t, "arm64", []string{"a"}))
	saveLayout(t, m.dir+"/unnamed", "latest", withARM(t, image))
	m.write(m.dir+"/text.tar", "text")
	for images, want := range map[string]string{
		"[app.tar, registry.test/app:1]": "comes from both its registry and",
		"[arm.tar]":                      `it is for "linux/arm64"`,
		"[./unnamed]":                    "has no full name",
		"[text.tar]":                     "not a file of `docker save`",
		"[.]":                            "not an OCI layout",
	} {
		wantError(t, CheckProfile(m.profile("extends: custom-cni\nimages: "+images)), want)
	}
}

func TestLayerThatIsNotItsDiffIDIsRefused(t *testing.T) {
	m := newMirror(t)
	image := imageOf(t, "amd64", []string{"a"})
	saveLayout(t, m.dir+"/oci", "app:1", withARM(t, image))
	layers, err := image.Layers()
	must(t, err)
	m.write(m.dir+"/oci/blobs/"+strings.Replace(digestOf(t, layers[0]), ":", "/", 1), "damaged on the disk")
	_, err = m.imports(m.builder(), m.profile("extends: custom-cni\nimages: ./oci"))
	wantError(t, err, "layer 1 of docker.io/library/app:1", "digest mismatch")
}
