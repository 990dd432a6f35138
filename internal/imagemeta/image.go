// Package imagemeta describes an image: what the builder records, and what nodes and tools read back.
package imagemeta

import (
	"fmt"
	"strings"
	"time"
)

// APIVersion versions the documents of this package. Fields are only ever added, and readers
// ignore those they do not know, so that an older release can read a newer one's.
const APIVersion = "imgctl/v1"

// Release is the version of imgctl. An image records it in Versions, as imgctl.
const Release = "v0.1.0"

// ModulePath is that of imgctl's Go module.
const ModulePath = "github.com/imgctl/imgctl"

// Kinds of document.
const (
	KindImage    = "Image"
	KindManifest = "Manifest"
)

// Image says what a root filesystem holds. It is stored there at ImagePath.
type Image struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Profile    string `json:"profile"`
	Arch       string `json:"arch"`
	Origin     string `json:"origin"`
	// Date is that of the newest package. The time cannot be earlier.
	Date time.Time `json:"date,omitzero"`
	// SlotSize is the size in bytes of each slot's root partition.
	SlotSize int64 `json:"slotSize"`
	// Versions is keyed by component: kubernetes, containerd, cilium, kernel and so on.
	Versions map[string]string `json:"versions"`
	// Containers is keyed by short name: kube-apiserver, etcd, pause and so on. The images that a
	// profile adds are keyed by their references.
	Containers map[string]Container `json:"containers"`
	// Manifests and Charts hold the sorted names, without extension, in ManifestsDir and ChartsDir.
	Manifests []string `json:"manifests,omitempty"`
	Charts    []string `json:"charts,omitempty"`
	// Signer is the SHA-256 of the certificate whose key signed the boot files, if any did.
	Signer string `json:"signer,omitempty"`
	// Trusts holds certificates in DER. If there are any, a node that runs this image takes only updates that one has signed.
	Trusts [][]byte `json:"trusts,omitempty"`
}

// Stem starts the names of the image's files.
func (i Image) Stem() string { return i.Profile + "-" + i.Arch }

// Minor numbers a version's minor release so that neighbours differ by one. It is zero for no version.
func Minor(version string) int {
	var major, minor int
	if _, err := fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d", &major, &minor); err != nil {
		return 0
	}
	return major*1000 + minor
}

// Container is a baked container image.
type Container struct {
	Repository string `json:"repository"`
	// Tag is empty for an image that is named by its digest.
	Tag string `json:"tag"`
	// Digest is that of the image's OCI manifest or, without a Tag, the one in its name.
	Digest string `json:"digest"`
}

// Reference is the name that the runtime knows the image by.
func (c Container) Reference() string {
	if c.Tag == "" && c.Digest != "" {
		return c.Repository + "@" + c.Digest
	}
	return c.Repository + ":" + c.Tag
}

// Manifest is manifest.json, which a build writes beside its images.
type Manifest struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Image      Image  `json:"image"`
	// RootHash is the root's dm-verity hash. It identifies the image in every format.
	RootHash string `json:"rootHash"`
	// InstallerArgs are the kernel arguments that a boot server must pass to the installer's kernel,
	// before its own. Only a build with an installer has them.
	InstallerArgs []string `json:"installerArgs,omitempty"`
	Files         []File   `json:"files"`
	// Documents are the SBOMs, the provenance and what enrols Secure Boot keys.
	Documents []File `json:"documents,omitempty"`
}

// File is one output of a build, named relative to the manifest.
type File struct {
	Name   string `json:"name"`
	Format string `json:"format"`
	// Part tells apart the files of a format that has several.
	Part   string `json:"part,omitempty"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// File returns the output that has a format, or the first of its parts.
func (m Manifest) File(format string) (File, bool) {
	for _, file := range m.Files {
		if file.Format == format {
			return file, true
		}
	}
	return File{}, false
}

// Part returns one file of a format that has several.
func (m Manifest) Part(format, part string) (File, bool) {
	for _, file := range m.Files {
		if file.Format == format && file.Part == part {
			return file, true
		}
	}
	return File{}, false
}
