// Package profiles loads profiles, which say what is baked into an image, and their locks.
package profiles

import "io/fs"

// APIVersion versions profiles and locks.
const APIVersion = "imgctl/v1"

// Where the components come from.
const (
	// OriginSource compiles them from their Go modules.
	OriginSource = "source"
	// OriginRelease takes the programs, charts and container images that upstream publishes.
	OriginRelease = "release"
)

// Profile is a profile with everything that it extends merged in, and defaults filled in.
type Profile struct {
	Name string
	// Description is one line for people. It is not inherited, and does not reach the image.
	Description string
	// Path is the profile's file, or empty for a shipped profile.
	Path string
	// Parents are the files that this one extends, the nearest first.
	Parents []string
	// Base names the shipped profile that this one is or, through any others, extends.
	Base string
	// Kubernetes is a minor version such as 1.36, or a patch such as 1.36.3.
	Kubernetes string
	Origin     string
	// Arch is a build's choice, and no file's. Empty means amd64.
	Arch string
	// Components names the optional parts, such as keepalived.
	Components []string
	// Versions chooses releases of the parts that are not compiled, such as calico.
	Versions map[string]string
	Packages []string
	Kernel   Kernel
	Files    []File
	// Butane holds the absolute paths of Butane or Ignition files. They are merged under every
	// node's config, and do not reach the image.
	Butane []string
	// Images holds the full references of container images to bake, and ImageFiles the absolute paths
	// of OCI layouts and `docker save` files.
	Images, ImageFiles []string
	// Charts holds the absolute paths of Helm charts' folders and archives, and ChartURLs where others are published.
	Charts, ChartURLs []string
	Binaries          []Binary
	// SlotSize is in bytes, a whole number of MiB.
	SlotSize int64
	Defaults Defaults
	// CustomCNI is the pod network that the image holds for the provider custom.
	CustomCNI CustomCNI
}

// Kernel holds what a profile adds to the kernel's command line, and the modules to load at boot.
type Kernel struct {
	Args    []string
	Modules []string
}

// File is a file of the user's to bake into the root.
type File struct {
	// Source is an absolute path on the build host.
	Source string
	Path   string
	Mode   fs.FileMode
}

// Defaults are the cluster settings that an image starts from.
type Defaults struct {
	CNI CNI
}

// CNI names the pod network that an image bakes.
type CNI struct {
	Provider             string
	KubeProxyReplacement bool
}
