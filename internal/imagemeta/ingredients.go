package imagemeta

// Kinds of Ingredient.
const (
	Package        = "package"
	Module         = "module"
	ContainerImage = "container"
	// Download is a program, chart or manifest as it was published.
	Download = "download"
	// ProfileFile is a file that a profile brings, by its path in the image.
	ProfileFile = "file"
)

// Ingredient is something that an image holds, or that a lock pins.
type Ingredient struct {
	Kind string `json:"kind"`
	// Name is a Debian package's, a Go module's path, a container image's repository, or a path in the image.
	Name string `json:"name"`
	// Version is a container image's tag.
	Version string `json:"version,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	// From is a package's path in Debian's archive, or a download's URL.
	From string `json:"from,omitempty"`
	// In names the container images that hold it, and has InHost if the root or the boot files do.
	In []string `json:"in,omitempty"`
}

// InHost is the place of what is in no container image.
const InHost = "host"
